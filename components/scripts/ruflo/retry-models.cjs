// Loaded into the server before its own code.
//
// The server fetches the model list once, and after a failure answers 500 for as long as it runs.
// A liveness probe would restart it again and again while the gateway is away. This waits for the
// gateway instead, has the server load the list, and ends it only if it has failed already.
const { setTimeout: sleep } = require("node:timers/promises");

const { OPENAI_API_KEY, OPENAI_BASE_URL, PORT } = process.env;

const get = (url, headers) =>
  fetch(url, { headers, redirect: "manual", signal: AbortSignal.timeout(10_000) });

async function gatewayHasModels() {
  const headers = OPENAI_API_KEY ? { Authorization: `Bearer ${OPENAI_API_KEY}` } : {};
  const reply = await get(`${OPENAI_BASE_URL.replace(/\/$/, "")}/models`, headers);
  return reply.ok && (await reply.json()).data.length > 0;
}

async function loadModels() {
  for (let seconds = 0.5; ; seconds = Math.min(seconds * 1.5, 30)) {
    await sleep(seconds * 1000, null, { ref: false });
    try {
      if (await gatewayHasModels()) return await get(`http://127.0.0.1:${PORT}/api/models`);
    } catch {
      // The gateway is away, or the server does not listen yet.
    }
  }
}

async function restartIfStuck() {
  if ((await loadModels()).status < 500) return;
  // As the log's last line, where people and `stackctl doctor` look for the cause of a restart.
  process.on("exit", () =>
    console.error("LiteLLM lists models, but this server failed to load them earlier. Restarting."),
  );
  process.kill(process.pid, "SIGTERM");
}

// NODE_OPTIONS reaches dotenv too.
if (process.argv[1]?.endsWith("/build/index.js")) restartIfStuck();
