//! Turns what a real terminal in raw mode sends into input. That terminal never learns the program's modes, so what
//! depends on them, cursor keys and pastes, goes by name. All else is the same in every mode, and goes as text.

use crate::{Input, Key, limits};

#[derive(Debug, Default)]
pub struct StdinDecoder {
    /// The start of a sequence or a character, whose rest has not come.
    held: Vec<u8>,
    paste: Option<Vec<u8>>,
}

const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";

impl StdinDecoder {
    /// Takes the bytes of one read. A paste that is too long comes out with an [`Input::refusal`].
    pub fn decode(&mut self, bytes: &[u8]) -> Vec<Input> {
        let mut inputs = Vec::new();
        for &byte in bytes {
            if let Some(paste) = &mut self.paste {
                paste.push(byte);
                if let Some(text) = paste.strip_suffix(PASTE_END) {
                    inputs.push(Input::Paste { text: String::from_utf8_lossy(text).into() });
                    self.paste = None;
                } else if paste.len() > limits::INPUT_BYTES + 2 * PASTE_END.len() {
                    paste.remove(limits::INPUT_BYTES);
                }
                continue;
            }
            self.held.push(byte);
            if let Some(before) = self.held.strip_suffix(PASTE_START) {
                inputs.extend(text(before));
                self.paste = Some(Vec::new());
                self.held.clear();
            } else if let [before @ .., 0x1b, b'[' | b'O', last] = self.held.as_slice()
                && let Some(key) = cursor_key(*last)
            {
                inputs.extend(text(before).into_iter().chain([key.into()]));
                self.held.clear();
            } else if let [before @ .., 0x03] = self.held.as_slice() {
                // Only by itself does Ctrl-C overtake input that is waiting.
                inputs.extend(text(before).into_iter().chain(text(&[byte])));
                self.held.clear();
            }
        }
        let rest = self.held.split_off(self.held.len() - unfinished(&self.held));
        inputs.extend(text(&std::mem::replace(&mut self.held, rest)));
        inputs
    }
}

fn text(bytes: &[u8]) -> Option<Input> {
    (!bytes.is_empty()).then(|| Input::Text { text: String::from_utf8_lossy(bytes).into() })
}

fn cursor_key(last: u8) -> Option<Key> {
    let keys = [Key::Up, Key::Down, Key::Right, Key::Left, Key::Home, Key::End];
    b"ABCDHF".iter().zip(keys).find_map(|(&byte, key)| (byte == last).then_some(key))
}

/// How many bytes at the end must wait for the next read. An Esc alone is the key, and does not wait.
fn unfinished(bytes: &[u8]) -> usize {
    let marker = (2..PASTE_START.len()).find(|&length| bytes.ends_with(&PASTE_START[..length]));
    marker.unwrap_or_else(|| bytes.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len()))
}
