// Indexes each workspace's symbols with Universal Ctags. The agent finds the index in its home, and a copy goes to
// Holdfast's store, where it outlives the session.

/** @param {import("holdfast").Registry} holdfast */
export default function (holdfast) {
  holdfast.registerSessionSetup(
    "code-index",
    async (session) => {
      await session.exec(["sh", "-c", 'ctags --recurse --exclude=node_modules --exclude=.git -f "$HOME/tags" .']);
      console.log(`The index is in the store, at ${await session.copyOut("~/tags", `indexes/${session.id}`)}`);
    },
    { retryInterrupted: true },
  );
}
