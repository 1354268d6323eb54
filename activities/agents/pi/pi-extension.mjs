// An extension for pi. In a terminal it writes the seat's status lines. It also asks for permission before a tool runs,
// which pi itself never does. It is loaded from the sandbox's inbox, where bridge.mjs lies beside it.
import {
  DENIED_MESSAGE,
  describeInput,
  parseResetHeaders,
  piTurnEnding,
  piUsage,
  readAnswer,
  requestPermission,
  turnEndEvents,
  usageEvents,
  writeStatus,
} from "./bridge.mjs";

const READ_ONLY_TOOLS = ["read", "grep", "find", "ls"];
const ALLOWED_TOOLS = [...READ_ONLY_TOOLS, ...JSON.parse(process.env.HOLDFAST_ALLOWED_TOOLS ?? "[]")];

export default function holdfast(pi) {
  // pi has no command-line option for MCP servers.
  for (const entry of Object.entries(JSON.parse(process.env.HOLDFAST_SERVERS ?? "{}"))) pi.registerMcpServer(...entry);
  pi.registerFlag("ask", { type: "boolean", description: "Ask before a tool that can change something" });

  let isInTurn = false;
  /** The last state that was written to the status file. */
  let reportedState;
  let openRequests = 0;
  /** The model's latest answer in this turn. */
  let answer;
  let resetsAt;
  /** The messages that were sent during this turn, which pi queues. */
  let queued = [];
  /** How many of the conversation's entries have been counted for usage, and the id of the last one. */
  let counted;
  let timer;

  const onTerminalEvent = (name, handler) =>
    pi.on(name, (event, context) => (context.hasUI ? handler(event, context) : undefined));

  function reportState(event) {
    reportedState = event;
    writeStatus({ event });
  }

  /** Counts the conversation's entries and not only answers, because summaries and some tools use the model too. */
  function countUsage({ sessionManager }) {
    if (sessionManager.getLeafId() === counted.leaf) return;
    const entries = sessionManager.getEntries();
    const used = entries.slice(counted.length).flatMap((entry) => entry.usage ?? entry.message?.usage ?? []);
    writeStatus(...used.flatMap((usage) => usageEvents(piUsage(usage))));
    counted = { length: entries.length, leaf: sessionManager.getLeafId() };
  }

  /** Asks in the terminal and through the host, and takes the first answer. Escape ends the turn, as in other apps. */
  async function isAllowed({ toolName, input }, context) {
    const id = requestPermission(toolName, describeInput(input));
    const settled = new AbortController();
    let hostAnswer;
    const polling = setInterval(() => {
      hostAnswer ??= readAnswer(id);
      if (hostAnswer || context.signal?.aborted) settled.abort();
    }, 100);
    openRequests++;
    reportedState = "needs-input";
    try {
      const title = `Allow ${toolName}?\n${input.command ?? input.path ?? JSON.stringify(input)}`;
      const choice = await context.ui.select(title, ["Yes", "No"], { signal: settled.signal });
      if (!choice && !hostAnswer) context.abort();
      return choice ? choice === "Yes" : hostAnswer === "allow";
    } finally {
      clearInterval(polling);
      writeStatus({ event: "permission-end", id });
      if (--openRequests === 0 && isInTurn) reportState("turn-start");
    }
  }

  pi.on("tool_call", async (call, context) => {
    if (!pi.getFlag("ask") || ALLOWED_TOOLS.includes(call.toolName)) return;
    if (!context.hasUI || !(await isAllowed(call, context))) return { block: true, reason: DENIED_MESSAGE };
  });

  pi.on("after_provider_response", ({ status, headers }) => {
    resetsAt = status >= 400 ? parseResetHeaders(headers) : undefined;
  });
  pi.on("message_end", ({ message }) => {
    if (message.role !== "assistant") return;
    // The time is set on the message itself, so that it also appears in the JSON output of a headless run.
    if (message.stopReason === "error" && resetsAt) message.resetsAt = resetsAt;
    [answer, resetsAt] = [message, undefined];
  });

  onTerminalEvent("input", async ({ text, streamingBehavior }, { model, modelRegistry }) => {
    if (streamingBehavior) return void queued.push(text);
    // Without a login, pi drops the prompt and begins no turn. So a failed turn is reported here.
    if (model && modelRegistry.hasConfiguredAuth(model)) return;
    if (model && (await modelRegistry.getProviderAuth(model.provider).catch(() => undefined))) return;
    const message = `pi has no API key or login for ${model?.provider ?? "any model"}.`;
    writeStatus({ event: "turn-start" }, ...turnEndEvents({ failure: { kind: "auth", message, promptDropped: true } }));
  });
  onTerminalEvent("agent_start", () => {
    isInTurn = true;
    reportState("turn-start");
  });
  onTerminalEvent("agent_settled", ({ aborted }, context) => {
    // After an interruption, pi puts the queued messages into the input box. Remove them, or the next message would be
    // appended to them.
    const { ui } = context;
    if (aborted && queued.length > 0) {
      ui.setEditorText(queued.reduce((draft, text) => draft.replace(text, ""), ui.getEditorText()).trim());
    }
    countUsage(context);
    if (isInTurn) writeStatus(...turnEndEvents(piTurnEnding(answer, aborted)));
    [isInTurn, reportedState, answer, queued] = [false, "ready", undefined, []];
  });
  onTerminalEvent("session_shutdown", (_, context) => {
    clearInterval(timer);
    countUsage(context);
  });
  onTerminalEvent("session_start", (_, context) => {
    const { ui, sessionManager } = context;
    writeStatus({ event: "conversation", id: sessionManager.getSessionId() });
    counted = { length: sessionManager.getEntries().length, leaf: sessionManager.getLeafId() };
    reportedState = undefined;
    // pi has no event for its own menus. An empty widget provides the screen object, which knows what has the focus.
    ui.setWidget("holdfast", (screen) => {
      clearInterval(timer);
      timer = setInterval(() => {
        countUsage({ sessionManager });
        const isInDialog = openRequests > 0 || !screen.getFocusedComponent()?.getText;
        const current = isInDialog ? "needs-input" : isInTurn ? "turn-start" : "ready";
        if (current !== reportedState) reportState(current);
      }, 100).unref();
      return { render: () => [], invalidate() {} };
    });
  });
}
