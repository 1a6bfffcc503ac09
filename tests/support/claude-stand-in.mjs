// Stands in for Claude Code. It writes down its environment, answers every prompt with "Done",
// and calls no model. Paperclip and its ACP bridge, which start it, are real.
import { renameSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

const report = process.env.STAND_IN_REPORT;
const send = (message) => console.log(JSON.stringify(message));
const models = [{ value: "default", displayName: "Stand-in", description: "" }];
const tokens = ["input", "output", "cache_read_input", "cache_creation_input"];
const usage = Object.fromEntries(tokens.map((kind) => [`${kind}_tokens`, 0]));

for await (const line of createInterface({ input: process.stdin })) {
  const message = JSON.parse(line);
  const { request_id, session_id } = message;
  if (message.type === "control_request") {
    const response = { commands: [], agents: [], models, account: {} };
    send({ type: "control_response", response: { subtype: "success", request_id, response } });
  } else if (message.type === "user") {
    writeFileSync(`${report}.part`, JSON.stringify(process.env));
    renameSync(`${report}.part`, report);
    send({ ...message, isReplay: true });
    send({
      type: "result", subtype: "success", is_error: false, result: "Done", stop_reason: "end_turn",
      session_id, usage, modelUsage: {}, total_cost_usd: 0, num_turns: 1, permission_denials: [],
    });
    send({ type: "system", subtype: "session_state_changed", state: "idle", session_id });
  }
}
