// Loaded into OpenCode's terminal, where it writes the status lines and applies the host's answers.
import { askHost, DENIED, describeInput, endingLines, openCode, readAnswer, report, usageLines } from "./bridge.mjs";

async function tui(
  { route, state, ui, renderer, event, client, lifecycle },
  { opensConversation, answersItself, models },
) {
  let conversation;
  let said;
  let isLeaving = false;
  /** The empty conversation that stands for the home page after /new. */
  let placeholder;
  let wasInConversation = false;
  /** What is known of the open turn, if there is one. */
  let turn;
  let isCompactionLoop = openCode.compactionLoop();
  const busy = new Set();
  /** Conversations that have put a question, a subagent's among them. */
  const askers = new Set();
  /** The open permission requests, by OpenCode's own ids. */
  const requests = new Map();

  function follow(id) {
    if (id === conversation || state.session.get(id)?.parentID) return;
    conversation = id;
    report({ event: "conversation", id });
  }

  /**
   * After /new it has no id until the next prompt, and a restart would bring the old conversation back. The screen stays
   * on the home page: a message that is being pasted there would be lost on the way to another.
   */
  async function beginAnother() {
    isLeaving = true;
    const { data } = await client.session.create({});
    if (data && route.current.name === "home") {
      wasInConversation = false;
      placeholder = data.id;
      follow(placeholder);
    }
    isLeaving = false;
  }

  function look() {
    const { name, params } = route.current;
    if (!state.ready || isLeaving) return;
    wasInConversation ||= name === "session";
    if (name === "session") follow(params.sessionID);
    else if (name === "home" && wasInConversation) return void beginAnother();
    else if (opensConversation && !conversation) return;

    const isBusy = busy.has(conversation);
    if (isBusy && !turn) beginTurn();
    if (!isBusy && turn) endTurn();
    if (requests.size > 0) return;
    const hasPrompt = name === "home" || params?.sessionID === conversation;
    const isInDialog = !hasPrompt || ui.dialog.open || [...askers].some((id) => state.session.question(id).length > 0);
    // A conversation's page has no input box until it has loaded, and what is pasted before then is dropped.
    const isLoading = !isInDialog && !isBusy && !renderer.currentFocusedEditor;
    if (isLoading && !said) return;
    // Its first page tells how to connect a provider.
    const lacksLogin = !isBusy && openCode.lacksLogin(state.provider, [...models, state.config.model]);
    const now = isInDialog || isLoading || lacksLogin ? "needs-input" : isBusy ? "turn-start" : "ready";
    if (now !== said) report({ event: now });
    said = now;
  }

  function beginTurn() {
    turn = { texts: {} };
    isCompactionLoop = openCode.compactionLoop();
    said = "turn-start";
    report({ event: said });
  }

  function endTurn() {
    report(...endingLines(openCode.outcomeOf(turn)));
    // The dialog of an aborted turn's request would stay.
    for (const requestID of requests.keys()) client.permission.reply({ requestID, reply: "reject" }).catch(() => {});
    requests.clear();
    turn = undefined;
    said = "ready";
  }

  function abort(outcome) {
    if (!turn) return;
    turn = { ...turn, aborted: outcome };
    client.session.abort({ sessionID: conversation }).catch(() => {});
  }

  function applyAnswers() {
    for (const [requestID, request] of requests) {
      const answer = !request.isAnswered && readAnswer(request.id);
      if (!answer) continue;
      request.isAnswered = true;
      // With a message, a refusal lets the turn go on.
      const reply = answer === "allow" ? { reply: "once" } : { reply: "reject", message: DENIED };
      client.permission.reply({ requestID, ...reply }).catch(() => {
        request.isAnswered = false;
      });
    }
  }

  for (const type of ["message.part.updated", "session.error", "permission.replied", "question.rejected"]) {
    event.on(type, ({ properties }) => {
      const { part, sessionID = part?.sessionID } = properties;
      if (part?.type === "step-finish" && busy.has(sessionID)) report(...usageLines(openCode.usageOf(part)));
      if (turn && sessionID === conversation) turn = openCode.foldEvent(turn, { type, properties });
      if (isCompactionLoop({ type, properties })) abort({ failure: openCode.CONTEXT_FULL });
    });
  }
  event.on("question.asked", ({ properties }) => askers.add(properties.sessionID));
  event.on("permission.asked", ({ properties: { id, permission, patterns, metadata } }) => {
    if (answersItself) return;
    const input = describeInput(Object.keys(metadata ?? {}).length > 0 ? metadata : { patterns });
    requests.set(id, { id: askHost(permission, input) });
    said = "needs-input";
  });
  event.on("permission.replied", ({ properties: { requestID } }) => {
    if (requests.has(requestID)) report({ event: "permission-end", id: requests.get(requestID).id });
    requests.delete(requestID);
    look();
  });
  event.on("session.status", ({ properties: { sessionID, status } }) => {
    if (status.type === "idle") {
      busy.delete(sessionID);
      askers.delete(sessionID);
    } else {
      // A conversation's first turn begins before the screen has left the home page.
      if (conversation === placeholder && !busy.has(sessionID)) follow(sessionID);
      busy.add(sessionID);
    }
    // An abort stops a subagent first, and its parent may have begun another step by then.
    if (turn?.aborted && sessionID === conversation && status.type === "busy") abort(turn.aborted);
    if (openCode.isLongWait(status)) {
      abort({ failure: openCode.waitFailure(status) });
      if (status.action) setTimeout(() => ui.dialog.clear());
    }
    look();
  });
  renderer.keyInput.on("keypress", ({ name }) => name === "f12" && abort({ interrupted: true }));
  const timer = setInterval(() => {
    applyAnswers();
    look();
  }, 100);
  lifecycle.onDispose(() => clearInterval(timer));
}

export default { id: "holdfast", tui };
