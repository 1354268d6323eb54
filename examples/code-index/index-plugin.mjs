// Indexes each workspace's symbols with Universal Ctags, and gives the agent a tool that queries the index. The index
// is in the sandbox's home, and a copy goes to Holdfast's store, where it outlives the session.

/** @param {import("holdfast").Registry} holdfast */
export default function (holdfast) {
  holdfast.registerSessionSetup(
    "code-index",
    async (session) => {
      const index = 'ctags --recurse --excmd=number --exclude=node_modules --exclude=.git -f "$HOME/tags" .';
      await session.exec(["sh", "-c", index]);
      console.log(`The index is in the store, at ${await session.copyOut("~/tags", `indexes/${session.id}`)}`);
    },
    { retryInterrupted: true },
  );

  holdfast.registerAgentTool(
    "find_symbol",
    {
      description: "Lists the file and line of each definition of a symbol, as of the start of this session.",
      input: {
        type: "object",
        properties: { name: { type: "string", pattern: "^\\S+$", description: "The symbol's exact name." } },
        required: ["name"],
      },
    },
    findSymbol,
  );
}

/** @type {import("holdfast").AgentToolHandler<{ name: string }>} */
async function findSymbol({ name }, session) {
  // The name comes from the model, so it is passed as an argument and is never part of the script.
  const grep = ["sh", "-c", 'grep -F -e "$1" "$HOME/tags"', "sh", `${name}\t`];
  const { exitCode, stdout, stderr } = await session.exec(grep, { reject: false });
  if (exitCode > 1) throw new Error(`The index cannot be read: ${stderr}`);
  const places = stdout
    .split("\n")
    .map((line) => line.split("\t"))
    .filter(([symbol]) => symbol === name)
    .map(([, file, line]) => `${file}:${Number.parseInt(line, 10)}`);
  return places.join("\n") || `The index has no symbol named ${name}.`;
}
