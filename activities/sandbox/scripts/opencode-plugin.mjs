// Loaded into OpenCode's terminal, where it writes the status lines.
import { appendFileSync } from "node:fs";

function report(event, more) {
  appendFileSync(process.env.HOLDFAST_STATUS_FILE, `${JSON.stringify({ event, ...more })}\n`);
}

async function tui({ route, state, ui, renderer, event, client, lifecycle }, { opensConversation }) {
  let conversation;
  let said;
  let isLeaving = false;
  const busy = new Set();
  /** Conversations that have put a question, a subagent's among them. */
  const askers = new Set();
  const isAsking = (id) => state.session.permission(id).length + state.session.question(id).length > 0;

  function follow(id) {
    if (id === conversation || state.session.get(id)?.parentID) return;
    conversation = id;
    report("conversation", { id });
  }

  /** After /new it has no id until the next prompt, and a restart would bring the old conversation back. */
  async function beginAnother() {
    isLeaving = true;
    const { data } = await client.session.create({});
    if (data && route.current.name === "home") route.navigate("session", { sessionID: data.id });
    isLeaving = false;
  }

  let isInTurn = false;
  function look() {
    const { name, params } = route.current;
    if (!state.ready || isLeaving) return;
    if (name === "session") follow(params.sessionID);
    else if (name === "home" && conversation) return void beginAnother();
    else if (opensConversation && !conversation) return;

    const isBusy = busy.has(conversation);
    if (isBusy !== isInTurn) {
      said = isBusy ? "turn-start" : "ready";
      report(isBusy ? "turn-start" : "turn-end");
    }
    isInTurn = isBusy;
    const hasPrompt = name === "home" || params?.sessionID === conversation;
    const isInDialog = !hasPrompt || ui.dialog.open || [...askers].some(isAsking);
    // A conversation's page has no input box until it has loaded, and what is pasted before then is dropped.
    const isLoading = !isInDialog && !isBusy && !renderer.currentFocusedEditor;
    if (isLoading && !said) return;
    const now = isInDialog || isLoading ? "needs-input" : isBusy ? "turn-start" : "ready";
    if (now !== said) report(now);
    said = now;
  }

  for (const type of ["permission.asked", "question.asked"]) {
    event.on(type, ({ properties }) => askers.add(properties.sessionID));
  }
  event.on("session.status", ({ properties: { sessionID, status } }) => {
    if (status.type === "idle") {
      busy.delete(sessionID);
      askers.delete(sessionID);
    } else {
      busy.add(sessionID);
      // The first turn begins before the screen has left its home page.
      if (!conversation) follow(sessionID);
    }
    look();
  });
  const timer = setInterval(look, 100);
  lifecycle.onDispose(() => clearInterval(timer));
}

export default { id: "holdfast", tui };
