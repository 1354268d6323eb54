import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Choice, Decided, Decision, SessionStatus } from "../../../index.ts";
import { hasConversation } from "../../../sessions/has-conversation.ts";
import { clock } from "../format.ts";
import { useChange } from "../use-change.ts";
import { Refusal } from "./loaded.tsx";

const BUTTONS: Record<Choice, string> = {
  restore: "Restore the snapshot",
  fresh: "Start a new conversation",
  retry: "Try again",
  token: "Give a resume token…",
  allow: "Allow",
  deny: "Deny",
  skip: "Skip this turn",
  dismiss: "Press Escape",
  stop: "Leave it stopped",
};

const EFFECTS: Record<Choice, string> = {
  restore: "it resumes from the snapshot",
  fresh: "it starts afresh",
  retry: "it tries again",
  token: "it resumes with the token",
  allow: "it may use the tool",
  deny: "it may not use the tool",
  skip: "it gives that turn up",
  dismiss: "its dialog is closed",
  stop: "it stays stopped",
};

export function explainOutcome({ outcome, choice }: Decided): string {
  if (!choice) return "The question was withdrawn, so nothing was changed.";
  return `${outcome === "applied" ? "Decided" : "Another answer came first"}: ${EFFECTS[choice]}.`;
}

/** A decision's message, less the name in front and the output behind, which are shown apart. */
export function reasonOf({ name, message }: Decision): string {
  const [reason = ""] = message.replace(`${name}: `, "").split("\nIts last output:");
  return reason.charAt(0).toUpperCase() + reason.slice(1);
}

interface AnswerProps {
  decision: Decision;
  session: Pick<SessionStatus, "kind" | "agent">;
  onDecided?(decided: Decided): void;
}

/** A button for each choice. None is the default: that is why a person is asked. */
export function Answer({ decision, session, onDecided }: AnswerProps): VNode {
  const buttons = hasConversation(session) ? BUTTONS : { ...BUTTONS, fresh: "Start it afresh" };
  const { busy, fault, ask } = useChange<Decided>();
  const [token, setToken] = useState<string>();
  async function decide(choice: Choice): Promise<void> {
    const body = { choice, token: choice === "token" ? token?.trim() : undefined };
    const decided = await ask(`/decisions/${decision.id}`, body);
    if (decided) onDecided?.(decided);
  }

  return (
    <div class="answer">
      {(Object.keys(BUTTONS) as Choice[])
        .filter((choice) => decision.choices.includes(choice))
        .map((choice) => (
          <button
            key={choice}
            type="button"
            aria-disabled={busy}
            onClick={() => (choice === "token" ? setToken(token === undefined ? "" : undefined) : decide(choice))}
          >
            {buttons[choice]}
            {choice === "restore" && decision.snapshotAt && ` of ${clock(decision.snapshotAt)}`}
          </button>
        ))}
      {token !== undefined && (
        <form
          class="inline"
          onSubmit={(event) => {
            event.preventDefault();
            void decide("token");
          }}
        >
          <input
            type="password"
            aria-label="Resume token"
            placeholder="The conversation's id"
            autocomplete="off"
            required
            value={token}
            onInput={({ currentTarget }) => setToken(currentTarget.value)}
          />
          <button type="submit" class="primary" aria-disabled={busy}>
            Resume
          </button>
        </form>
      )}
      <Refusal fault={fault} />
    </div>
  );
}
