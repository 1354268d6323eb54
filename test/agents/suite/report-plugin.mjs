/** @param {import("holdfast").Registry} holdfast */
export default function (holdfast) {
  const input = { type: "object", properties: { findings: { type: "array", items: { type: "object" } } } };
  holdfast.registerAgentTool(
    "write-report",
    { description: "Reports findings.", input },
    async ({ findings }, session) => {
      await session.exec(["sh", "-c", 'cat >"$HOLDFAST_OUT/findings.json"'], { input: JSON.stringify(findings) });
      return `Reported ${findings.length} in ${session.name}`;
    },
  );
}
