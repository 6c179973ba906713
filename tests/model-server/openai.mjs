// OpenAI's Responses API, and Codex's tools.

import { randomUUID } from "node:crypto";

export const PATH = /^\/v1\/responses$/;

const marked = (mark, text) => text.replace(/^/gm, mark);
const patch = (...lines) => ({ name: "apply_patch", input: ["*** Begin Patch", ...lines, "*** End Patch"].join("\n") });

export const TOOLS = {
  sh: (cmd) => ({ name: "exec_command", input: { cmd, yield_time_ms: 30000 } }),
  background: (cmd) => ({ name: "exec_command", input: { cmd, yield_time_ms: 250 } }),
  read: (file) => TOOLS.sh(`cat ${file}`),
  write: (file, text) => patch(`*** Add File: ${file}`, marked("+", text)),
  edit: (file, before, after) => patch(`*** Update File: ${file}`, "@@", marked("-", before), marked("+", after)),
  question: (question, ...labels) => {
    const options = labels.map((label) => ({ label, description: "" }));
    return {
      name: "request_user_input",
      input: { questions: [{ id: "choice", header: "Choice", question, options }] },
    };
  },
  mcp: (tool, input) => ({ name: `mcp__reins.${tool}`, input }),
};

const failure = (status, type, more) => ({
  status,
  body: { error: { type, code: type, message: `Scripted ${type}`, ...more } },
});

export const FAILURES = {
  allowance: () => {
    const resets_at = Math.floor(Date.now() / 1000) + 3600;
    const headers = {
      "x-codex-primary-used-percent": 100,
      "x-codex-primary-window-minutes": 300,
      "x-codex-primary-reset-at": resets_at,
    };
    return { ...failure(429, "usage_limit_reached", { plan_type: "plus", resets_at }), headers };
  },
  credit: () => failure(429, "insufficient_quota"),
  throttled: () => failure(429, "rate_limit_exceeded"),
  login: () => failure(401, "invalid_api_key"),
  overloaded: () => failure(503, "server_is_overloaded"),
  server: () => failure(500, "server_error"),
};

const words = (content) => (Array.isArray(content) ? content.map(({ text }) => text).join("\n") : (content ?? ""));

export function history({ input }) {
  return input.flatMap((item) => {
    if (item.type?.endsWith("_output")) return { from: "tool", text: words(item.output) };
    if (item.role === "assistant" || item.type?.endsWith("_call")) return { from: "model", text: words(item.content) };
    return item.role === "user" ? { from: "person", text: words(item.content) } : [];
  });
}

export function writer(_, emit) {
  const id = `resp_${randomUUID()}`;
  let message = null;
  const endText = () => {
    if (message) emit({ type: "response.output_item.done", item: message });
    message = null;
  };
  emit({ type: "response.created", response: { id } });
  return {
    text(delta) {
      if (!message) {
        message = {
          type: "message",
          id: `msg_${randomUUID()}`,
          role: "assistant",
          content: [{ type: "output_text", text: "" }],
        };
        emit({ type: "response.output_item.added", item: message });
      }
      message.content[0].text += delta;
      emit({ type: "response.output_text.delta", item_id: message.id, delta });
    },
    call({ name, input }) {
      endText();
      const tool = name.includes(".") ? { namespace: name.split(".")[0], name: name.split(".")[1] } : { name };
      const free = typeof input === "string";
      const call = free
        ? { type: "custom_tool_call", input }
        : { type: "function_call", arguments: JSON.stringify(input) };
      if (name === "tool_search")
        Object.assign(call, { type: "tool_search_call", execution: "client", arguments: input });
      emit({ type: "response.output_item.done", item: { ...tool, ...call, call_id: `call_${randomUUID()}` } });
    },
    end() {
      endText();
      emit({
        type: "response.completed",
        response: { id, usage: { input_tokens: 1000, output_tokens: 50, total_tokens: 1050 } },
      });
    },
  };
}
