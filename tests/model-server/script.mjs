// Finds the directives in a conversation and plays the next reply. It keeps no state, so a retry gets the same reply
// and any number of conversations can share one server.

import { existsSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";

const SPEECH = ["say", "stream", "clock", "await", "recall", "result"];
/** Each of these is the last of its reply. */
const CLOSERS = ["sh", "background", "read", "write", "edit", "question", "finish", "mcp", "tool", "fail", "end"];
const DIRECTIVE = new RegExp(`\\[\\[(${[...SPEECH, ...CLOSERS].join("|")})(?:\\s(.*?))?\\]\\](?!\\])`, "gs");
const RECAP = /\[Reins\] Your conversation could not be resumed.*\[Reins\] That was the thread so far\./s;
/** A post that is for the agent is introduced with "wrote to you". */
const FOR_OTHERS = /\[Reins\] [^\n]* wrote:\n.*?(?=\[Reins\] |$)/gs;

function find(text) {
  const own = text.replace(RECAP, "").replace(FOR_OTHERS, "");
  return [...own.matchAll(DIRECTIVE)].map(([, name, rest]) => ({ name, rest: rest ?? "" }));
}

/** `history` is a list of `{from: "person" | "model" | "tool", text}`. */
export function nextReply(history, fallback) {
  let start = history.findLastIndex(({ from, text }) => from === "person" && find(text).length);
  const script = find(start < 0 ? (fallback ?? "") : history[start].text);
  // The script from a file begins again after each reply that called no tool.
  if (start < 0)
    start = history.findLastIndex(({ from }, at) => from === "person" && history[at - 1]?.from === "model");
  const since = history.slice(start + 1);
  const played = since.filter(({ from }, at) => from === "model" && since[at - 1]?.from !== "model").length;

  const replies = [[]];
  for (const directive of script) {
    replies.at(-1).push(directive);
    if (CLOSERS.includes(directive.name)) replies.push([]);
  }
  // The CLIs take an empty reply for a fault.
  return replies[played]?.length ? replies[played] : [{ name: "say", rest: "The script ends here." }];
}

export async function perform(reply, { history, tools, writer, signal }) {
  const stream = async (count, gap, piece) => {
    for (let index = 1; index <= count; index++) {
      writer.text(`${piece(index)} `);
      await pause(gap, null, { signal });
    }
  };
  // Quoted back in a later prompt, directives must not be acted on again.
  const quote = (entries) => entries.map(({ text }) => text.replaceAll("[[", "(").replaceAll("]]", ")")).join("\n\n");
  for (const { name, rest } of reply) {
    const [, first, second] = rest.match(/^(\S*)\s?(.*)$/s);
    if (name === "say") writer.text(rest);
    else if (name === "stream") await stream(Number(first), Number(second), (index) => index);
    else if (name === "clock") await stream(Number(first), Number(second), microseconds);
    else if (name === "await") while (!existsSync(rest)) await pause(5, null, { signal });
    else if (name === "recall")
      writer.text(quote(history.filter(({ from, text }) => from === "person" && find(text).length)));
    else if (name === "result") writer.text(quote(history.filter(({ from }) => from === "tool").slice(-1)));
    else if (name !== "end") writer.call(call(tools, name, { rest, first, second }));
  }
  writer.end();
}

function call(tools, name, { rest, first, second }) {
  if (name === "tool") return { name: first, input: JSON.parse(second) };
  if (name === "mcp") return tools.mcp(first, JSON.parse(second.replaceAll("<<", "[[").replaceAll(">>", "]]")));
  if (name === "finish") return tools.mcp("finish_turn", { outcome: first, summary: second });
  if (!tools[name]) throw new Error(`This CLI has no tool for [[${name}]]`);
  if (name === "write") return tools.write(first, second);
  if (name === "edit") return tools.edit(first, ...second.split(" => "));
  return name === "question" ? tools.question(...rest.split(" | ")) : tools[name](rest);
}

function microseconds() {
  return Math.round((performance.timeOrigin + performance.now()) * 1000);
}
