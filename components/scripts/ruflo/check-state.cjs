// Fails if the state file is damaged. The server would start empty, and then overwrite the file.
const fs = require("node:fs");
const path = require("node:path");

const file = path.join(process.env.RVF_DB_PATH, "ruvocal.rvf.json");

const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
const isStore = (collections) => isObject(collections) && Object.values(collections).every(isObject);

function fault() {
  try {
    const text = fs.readFileSync(file, "utf8");
    if (text === "") return "it is empty";
    const { collections, tenants } = JSON.parse(text) ?? {};
    const isWhole = [collections, ...Object.values(tenants ?? {})].every(isStore);
    return isWhole ? null : "it is not a Ruflo database";
  } catch (error) {
    // The parser's own message would quote a conversation.
    return error instanceof SyntaxError ? "it is not whole JSON" : `reading it gave ${error.code}`;
  }
}

const found = fs.statSync(file, { throwIfNoEntry: false });
const cause = found && fault();
if (cause) {
  // It names this one file, so a setting that is left behind lets no later damage through.
  const name = `damaged-${Math.floor(found.mtimeMs)}`;
  if (process.env.RUFLO_SET_ASIDE === name) {
    fs.renameSync(file, `${file}.${name}`);
    console.error(`Starting with no history. The damaged file is kept as ${file}.${name}.`);
  } else {
    console.error(
      `Ruflo's state file is damaged (${cause}). Run stackctl restore, or set ` +
        `ruflo.env.RUFLO_SET_ASIDE to ${name} to start with no history. The file is ${file}.`,
    );
    process.exitCode = 1;
  }
}
