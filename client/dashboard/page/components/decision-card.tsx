import type { ComponentChildren, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { escapeInvisibleChars } from "../../../../activities/platform/index.ts";
import type { Choice, Decision } from "../../../../workflows/contract/index.ts";
import type { Decided } from "../../../sessions/decide.ts";
import type { DecisionOutcome, OpenDecision } from "../../api/decisions.ts";
import type { ShownFix } from "../../api/fixes.ts";
import { useDraft } from "../state/draft.ts";
import { useLive, useMutation } from "../state/live.ts";
import { choicesOf, describeDecider, REASON_LABELS, splitMessage, wordingOf } from "../text/decisions.ts";
import { summarizeQuestion } from "../text/fixes.ts";
import { FixProgress, PatchReview } from "./fix.tsx";
import { Icon } from "./icon.tsx";
import { ErrorMessage } from "./layout.tsx";
import { RelativeTime } from "./status.tsx";
import { Terminal } from "./terminal.tsx";

interface CardProps {
  /** A card must show the same decision for its whole life, so use the decision's id as its key. */
  decision: OpenDecision;
  isOpen: boolean;
  title: ComponentChildren;
  /** Shown beside the outcome, once the decision is closed. */
  next?: ComponentChildren;
  onDecided?(decided: Decided): void;
}

/**
 * A question with its buttons. Once the decision is closed, here or elsewhere, the card shows which answer was applied.
 */
export function DecisionCard(props: CardProps): VNode {
  if (props.decision.reason === "publish") return <PublishCard {...props} />;
  if (props.decision.reason === "question") return <AgentQuestionCard {...props} />;
  return (
    <Card {...props}>
      <Question decision={props.decision} />
    </Card>
  );
}

/** The question about a verified patch. It cannot be published from here until its diff is shown. */
function PublishCard(props: CardProps): VNode {
  const { sessionId } = props.decision;
  const { data: fix, error } = useLive<ShownFix>(`/fixes/${sessionId}`);
  const [isShown, setIsShown] = useState(false);
  return (
    <Card {...props} isComplete={isShown} next={<FixProgress id={sessionId} fix={fix} />}>
      <p>{escapeInvisibleChars(splitMessage(props.decision)[0])}</p>
      {/* Until the fix is known as verified, its patch may still be that of an earlier attempt. */}
      {fix?.verified ? (
        <PatchReview fix={fix} summary={summarizeQuestion(props.decision)} onShown={() => setIsShown(true)} />
      ) : (
        <ErrorMessage error={error} />
      )}
      {fix && !fix.verified && fix.commit === null && (
        <p class="refusal">Its patch cannot be read. See: holdfast doctor</p>
      )}
    </Card>
  );
}

/** An agent's own question, with a box for the answer. The text stays in the box if another answer comes first. */
function AgentQuestionCard(props: CardProps): VNode {
  const { decision, isOpen, onDecided } = props;
  const { draft, write, clear } = useDraft(`answer/${decision.id}`);
  const [sent, setSent] = useState<string>();
  function finish(decided: Decided): void {
    setSent(draft.text);
    if (decided.outcome === "applied") clear();
    onDecided?.(decided);
  }
  return (
    <Card {...props} answer={sent ?? draft.text} onDecided={finish}>
      <figure class="terminal">
        <figcaption>The agent asks</figcaption>
        <p class="text asked">{escapeInvisibleChars(splitMessage(decision)[1])}</p>
      </figure>
      <div class="composer">
        <textarea
          aria-label="Answer"
          placeholder="Your answer, which the agent gets as a message"
          rows={3}
          readOnly={!isOpen || sent !== undefined}
          value={sent ?? draft.text}
          onInput={({ currentTarget }) => write(currentTarget.value)}
        />
      </div>
    </Card>
  );
}

function Card(props: CardProps & { isComplete?: boolean; answer?: string; children: ComponentChildren }): VNode {
  const { decision, isOpen, title, next, onDecided, isComplete = true, answer, children } = props;
  const [decided, setDecided] = useState<Decided>();
  const isAsking = isOpen && !decided;
  return (
    <article class={isAsking ? "card decision" : "card decision answered"} aria-label={decision.name}>
      <header>
        <h2>{title}</h2>
        <span class="chip wait">{REASON_LABELS[decision.reason]}</span>
        <RelativeTime at={decision.since} />
      </header>
      {children}
      <footer>
        <ChoiceButtons
          decision={decision}
          isComplete={isComplete}
          answer={answer}
          onDecided={(result) => {
            setDecided(result);
            onDecided?.(result);
          }}
        />
        <p class="outcome" role="status">
          {decided && <OwnOutcome decision={decision} decided={decided} />}
          {!isOpen && !decided && <RecordedOutcome decision={decision} />}
          {!isAsking && next}
        </p>
      </footer>
    </article>
  );
}

function Question({ decision }: { decision: OpenDecision }): VNode {
  const { reason, tool, sessionId } = decision;
  const [headline, details] = splitMessage(decision);
  if (reason === "budget") return <p>{`${headline}\n${details}`.trimEnd()}</p>;
  const caption = { permission: `Input of ${tool}`, "needs-input": "Screen", "turn-failed": "Error" }[reason as string];
  if (caption === undefined) {
    return (
      <>
        <p>{escapeInvisibleChars(`${headline}\n${details}`.split("\nIts last output:")[0] ?? "").trimEnd()}</p>
        <Terminal sessionId={sessionId} once />
      </>
    );
  }
  // These details never scroll, so that no part of what a person allows is hidden from them.
  return (
    <>
      <p>{headline}</p>
      <figure class="terminal whole">
        <figcaption>{caption}</figcaption>
        <pre>{escapeInvisibleChars(details) || <span class="nothing">Empty</span>}</pre>
      </figure>
    </>
  );
}

function OwnOutcome({ decision, decided }: { decision: OpenDecision; decided: Decided }): VNode {
  const { outcome, choice, hasOtherAnswer } = decided;
  const isOwn = outcome === "applied";
  return (
    <>
      <Icon name={isOwn ? "check" : "alert"} />
      <span>
        {hasOtherAnswer
          ? "Another answer came first and stands, so yours was not sent."
          : describeOutcome(decision, isOwn ? "Decided" : "Another answer came first", choice)}
      </span>
    </>
  );
}

function RecordedOutcome({ decision }: { decision: OpenDecision }): VNode {
  const { data } = useLive<DecisionOutcome>(`/decisions/${decision.id}/outcome`, { once: true });
  const prefix = data?.by ? `Answered ${describeDecider(data.by)}` : "Answered";
  return <span>{data ? describeOutcome(decision, prefix, data.choice) : "This no longer waits here."}</span>;
}

function describeOutcome(decision: OpenDecision, prefix: string, choice: Choice | null): string {
  if (choice) return `${prefix}: ${wordingOf(decision, choice)[1]}.`;
  return decision.reason === "permission"
    ? "The request was withdrawn: it was answered in the terminal, or its turn ended."
    : "The question was withdrawn, so no answer was applied.";
}

/**
 * A card with one of these reasons ignores clicks for this long after it appears, because such a click was aimed at
 * something else.
 */
const CLICK_GUARD_MS = 1000;
const GUARDED_REASONS: Decision["reason"][] = ["permission", "publish", "question", "budget"];

interface ChoiceProps {
  decision: OpenDecision;
  /** Whether the card shows all that a person would be approving. */
  isComplete: boolean;
  /** The text that the choice `answer` sends. */
  answer?: string;
  onDecided(decided: Decided): void;
}

/** A button for each choice. None is the default, because a person is asked only when no default is safe. */
function ChoiceButtons({ decision, isComplete, answer, onDecided }: ChoiceProps): VNode {
  const { busy, error, submit } = useMutation<Decided>();
  const [token, setToken] = useState<string>();
  // The guard starts again when a diff arrives, since that moves the buttons.
  const [armed, setArmed] = useState<{ isComplete: boolean }>();
  useEffect(() => {
    const timer = setTimeout(() => setArmed({ isComplete }), CLICK_GUARD_MS);
    return () => clearTimeout(timer);
  }, [isComplete]);
  const isGuarded = GUARDED_REASONS.includes(decision.reason) && armed?.isComplete !== isComplete;
  const isArmed = (choice: Choice): boolean =>
    !isGuarded && (isComplete || choice === "discard") && (choice !== "answer" || Boolean(answer?.trim()));
  async function decide(choice: Choice): Promise<void> {
    if (!isArmed(choice)) return;
    const body = {
      choice,
      token: choice === "token" ? token?.trim() : undefined,
      note: choice === "answer" ? answer : undefined,
    };
    const decided = await submit(`/decisions/${decision.id}`, body);
    if (decided) onDecided(decided);
  }

  return (
    <div class="answer">
      {choicesOf(decision).map((choice) => (
        <button
          key={choice}
          type="button"
          class={choice === "answer" ? "primary" : undefined}
          aria-disabled={busy || !isArmed(choice)}
          onClick={() => (choice === "token" ? setToken(token === undefined ? "" : undefined) : decide(choice))}
        >
          {wordingOf(decision, choice)[0]}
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
      <ErrorMessage error={error} />
    </div>
  );
}
