// Runs in Paperclip's container, in the server's folder, and calls the server's own modules.
// It reads one request as JSON on stdin, and prints one line that starts with "result:".
import { json } from "node:stream/consumers";
import { authUsers, boardApiKeys, createDb, instanceUserRoles } from "@paperclipai/db";
import { eq } from "drizzle-orm";
import { claimFirstInstanceAdmin } from "./dist/first-admin-claim.js";

const { action, email, name, password } = await json(process.stdin);

async function carryOut(db) {
  let [user] = await db.select().from(authUsers).where(eq(authUsers.email, email));

  if (action === "claim") {
    if (!user) return "no-account";
    const { status } = await claimFirstInstanceAdmin(db, { userId: user.id });
    return status === "claimed" ? "done" : "has-admin";
  }
  if (action === "prepare-admin") {
    const isAdmin = eq(instanceUserRoles.role, "instance_admin");
    if ((await db.select().from(instanceUserRoles).where(isAdmin)).length) return "has-admin";
  }
  if (action === "add" && user) return "has-account";
  if (action === "reset" && !user) return "no-account";

  // This import takes seconds, so only the requests that set a password wait for it.
  const { createBetterAuthInstance } = await import("./dist/auth/better-auth.js");
  // Sign-up is open for this object alone, which listens on no port.
  const auth = createBetterAuthInstance(db, { authDisableSignUp: false }, []);
  const { internalAdapter: store, password: passwords } = await auth.$context;
  if (user) await store.updatePassword(user.id, await passwords.hash(password));
  else ({ user } = await auth.api.signUpEmail({ body: { email, name, password } }));
  // Paperclip verifies no address, so the account may have been a stranger's until now.
  await store.deleteUserSessions(user.id);
  const keys = eq(boardApiKeys.userId, user.id);
  await db.update(boardApiKeys).set({ revokedAt: new Date() }).where(keys);
  return "done";
}

const result = await createDb(process.env.DATABASE_URL).transaction(carryOut).then(
  (outcome) => ({ outcome, url: process.env.PAPERCLIP_PUBLIC_URL }),
  // The message of a failed query lists its parameters, and that of its cause does not.
  (error) => ({ outcome: "error", message: String(error.cause?.message ?? error.message) }),
);
process.stdout.write(`\nresult:${JSON.stringify(result)}\n`, () => process.exit());
