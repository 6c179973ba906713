//! Input that the program has not taken yet.

use std::collections::VecDeque;

#[derive(Default)]
pub(crate) struct Queue {
    chunks: VecDeque<Chunk>,
    length: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Keys,
    /// Without its markers, which count as keys.
    Pasted,
}

struct Chunk {
    kind: Kind,
    bytes: VecDeque<u8>,
}

impl Queue {
    pub(crate) fn len(&self) -> usize {
        self.length
    }

    pub(crate) fn push(&mut self, kind: Kind, bytes: &[u8]) {
        self.length += bytes.len();
        match self.chunks.back_mut() {
            Some(last) if last.kind == kind => last.bytes.extend(bytes),
            _ if bytes.is_empty() => {}
            _ => self.chunks.push_back(Chunk { kind, bytes: bytes.to_vec().into() }),
        }
    }

    pub(crate) fn front(&self) -> &[u8] {
        self.chunks.front().map_or(&[], |chunk| chunk.bytes.as_slices().0)
    }

    pub(crate) fn advance(&mut self, written: usize) {
        if let Some(chunk) = self.chunks.front_mut() {
            chunk.bytes.drain(..written);
            self.length -= written;
        }
        self.chunks.pop_front_if(|chunk| chunk.bytes.is_empty());
    }

    /// Markers stay, so that the program sees each paste end. So does the rest of a character that is half sent.
    pub(crate) fn abandon_pastes(&mut self) {
        for mut chunk in std::mem::take(self).chunks {
            if chunk.kind == Kind::Pasted {
                chunk.bytes.truncate(chunk.bytes.iter().take_while(|&byte| byte & 0xc0 == 0x80).count());
            }
            self.push(Kind::Keys, chunk.bytes.make_contiguous());
        }
    }
}
