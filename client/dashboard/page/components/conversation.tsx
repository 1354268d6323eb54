import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { escapeInvisibleChars } from "../../../../activities/platform/index.ts";
import type { SessionStatus } from "../../../engine/session-status.ts";
import { isStuck } from "../../../sessions/predicates.ts";
import type { Sent } from "../../../sessions/send.ts";
import type { ConversationPage, Excerpt, MessageEntry } from "../../api/messages.ts";
import { useDraft } from "../state/draft.ts";
import { useLive, useMutation } from "../state/live.ts";
import { formatNumber, formatTime, formatUsage } from "../text/format.ts";
import { describeCheck, describeTurn, labelMessage } from "../text/turns.ts";
import { ErrorMessage, Loaded } from "./layout.tsx";

const PAGE_SIZE = 20;

type Part = "text" | "reply";

/** Shows a seat's past messages with their replies, and its queue below them. */
export function ConversationPane({ seat }: { seat: SessionStatus }): VNode {
  const [last, setLast] = useState(PAGE_SIZE);
  const [reading, setReading] = useState<{ title: string; path: string }>();
  const live = useLive<ConversationPage>(`/sessions/${seat.sessionId}/messages?last=${last}`);
  function read(entry: MessageEntry, part: Part): void {
    const query = new URLSearchParams({ last: String(last), message: entry.id, part });
    const title = part === "reply" ? `Reply of ${seat.name}` : labelMessage(entry);
    setReading({ title, path: `/sessions/${seat.sessionId}/whole-text?${query}` });
  }

  return (
    <>
      <Loaded live={live}>
        {({ past, hasEarlier, queue }) => (
          <>
            <section class="card conversation" aria-label="Conversation">
              <div>
                {hasEarlier && (
                  <button type="button" onClick={() => setLast(past.length + PAGE_SIZE)}>
                    Show earlier messages
                  </button>
                )}
                {past.length === 0 && <p class="nothing">No message has been delivered yet.</p>}
                <ol>
                  {past.map((entry) => (
                    <Exchange key={entry.id} entry={entry} seat={seat} onRead={(part) => read(entry, part)} />
                  ))}
                </ol>
              </div>
            </section>
            <Queue entries={queue} sessionId={seat.sessionId} onRead={(entry) => read(entry, "text")} />
          </>
        )}
      </Loaded>
      {reading && <Reader key={reading.path} {...reading} onClose={() => setReading(undefined)} />}
    </>
  );
}

interface ExchangeProps {
  entry: MessageEntry;
  seat: SessionStatus;
  onRead(part: Part): void;
}

function Exchange({ entry, seat, onRead }: ExchangeProps): VNode {
  const { status, text, deliveredAt, endedAt, sharesTurn } = entry;
  const at = deliveredAt ?? endedAt;
  return (
    <li class={status === "withdrawn" ? "exchange withdrawn" : "exchange"}>
      <div class="sent">
        <small>
          {labelMessage(entry)} {at && <time dateTime={at}>{formatTime(at)}</time>}
        </small>
        {text && <LongText of={text} onRead={() => onRead("text")} />}
      </div>
      {!sharesTurn && <Outcome entry={entry} seat={seat} onRead={onRead} />}
      {entry.check && <Check of={entry.check} />}
    </li>
  );
}

function Outcome({ entry, seat, onRead }: ExchangeProps): VNode {
  const { reply, truncated, failure, usage } = entry;
  const [words, tone] = describeTurn(entry, seat);
  return (
    <>
      {reply && reply.length > 0 && <LongText of={reply} onRead={() => onRead("reply")} />}
      {truncated && <small>The reply was longer. Only its beginning was kept.</small>}
      <p class="turn">
        <span class={`status ${tone}`}>{words}</span>
        {usage && <span>{formatUsage(usage)}</span>}
      </p>
      {failure && <pre class={`quote ${tone}`}>{escapeInvisibleChars(failure.message)}</pre>}
    </>
  );
}

function Check({ of }: { of: NonNullable<MessageEntry["check"]> }): VNode {
  const [words, tone] = describeCheck(of);
  return (
    <>
      <p class="turn">
        <span class={`status ${tone}`}>{words}</span>
      </p>
      {of.output && <pre class={`quote ${tone}`}>{escapeInvisibleChars(of.output)}</pre>}
    </>
  );
}

interface QueueProps {
  entries: MessageEntry[];
  sessionId: string;
  onRead(entry: MessageEntry): void;
}

/**
 * The queued messages. The error is shown outside the list, because a message that was withdrawn too late has already
 * left it.
 */
function Queue({ entries, sessionId, onRead }: QueueProps): VNode {
  const { busy, error, submit } = useMutation();
  return (
    <>
      {entries.length > 0 && (
        <section class="queue" aria-label="Queue">
          <h2>
            Queued <span class="tally">{formatNumber(entries.length)}</span>
          </h2>
          <ol>
            {entries.map((entry) => (
              <li key={entry.id}>
                {entry.kind !== "message" && <span class="chip quiet">{labelMessage(entry)}</span>}
                {entry.text && <LongText of={entry.text} onRead={() => onRead(entry)} />}
                <button
                  type="button"
                  class="plain"
                  aria-disabled={busy}
                  onClick={() => submit(`/sessions/${sessionId}/withdraw`, { id: entry.id })}
                >
                  Withdraw
                </button>
              </li>
            ))}
          </ol>
        </section>
      )}
      <ErrorMessage error={error} />
    </>
  );
}

/** Shows what a sender or an agent wrote, always as plain text. A text that was cut gets a button to read all of it. */
function LongText({ of: { text, length }, onRead }: { of: Excerpt; onRead(): void }): VNode {
  const isCut = text.length < length;
  return (
    <div>
      <p class="text">
        {escapeInvisibleChars(text)}
        {isCut && "…"}
      </p>
      {isCut && (
        <button type="button" class="plain" onClick={onRead}>
          Read all {formatNumber(length)} characters
        </button>
      )}
    </div>
  );
}

/** A dialog that fetches a whole text once, and shows it. */
function Reader({ title, path, onClose }: { title: string; path: string; onClose(): void }): VNode {
  const live = useLive<string>(path, { once: true });
  const dialog = useRef<HTMLDialogElement>(null);
  const [copyLabel, setCopyLabel] = useState("Copy");
  const shown = useMemo(() => escapeInvisibleChars(live.data ?? ""), [live.data]);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const copy = (): Promise<void> =>
    navigator.clipboard.writeText(live.data ?? "").then(
      () => setCopyLabel("Copied"),
      () => setCopyLabel("The browser refused to copy"),
    );

  return (
    <dialog ref={dialog} class="reader" aria-label={title} onClose={onClose}>
      <header class="inline">
        <h2>{title}</h2>
        {live.data !== undefined && (
          <button type="button" onClick={copy}>
            {copyLabel}
          </button>
        )}
        <button type="button" onClick={() => dialog.current?.close()}>
          Close
        </button>
      </header>
      <Loaded live={live}>{() => <p class="text">{shown}</p>}</Loaded>
    </dialog>
  );
}

export function Composer({ seat }: { seat: SessionStatus }): VNode {
  const { draft, write, clear } = useDraft(`message/${seat.sessionId}`);
  const [wasSent, setWasSent] = useState(false);
  const { busy, error, submit } = useMutation<Sent>();
  const isBlank = draft.text.trim() === "";
  async function send(now: boolean): Promise<void> {
    if (isBlank || !(await submit(`/sessions/${seat.sessionId}/messages`, { ...draft, now }))) return;
    clear();
    setWasSent(true);
  }

  const awaited = seat.heldBy ? `${seat.heldBy} has budget again` : isStuck(seat) && "the seat runs";
  const accepted = awaited ? `Accepted. It is delivered once ${awaited}.` : "Accepted.";
  return (
    <div class="composer">
      <textarea
        aria-label="Message"
        placeholder={`Message ${seat.name}`}
        rows={2}
        value={draft.text}
        onInput={({ currentTarget }) => {
          write(currentTarget.value);
          setWasSent(false);
        }}
        onKeyDown={({ key, ctrlKey, metaKey }) => key === "Enter" && (ctrlKey || metaKey) && send(false)}
      />
      <div class="inline">
        <small role="status">{wasSent ? accepted : "Ctrl+Enter sends."}</small>
        {seat.activity === "working" && (
          <button type="button" aria-disabled={busy || isBlank} onClick={() => send(true)}>
            Steer this turn
          </button>
        )}
        <button type="button" class="primary" aria-disabled={busy || isBlank} onClick={() => send(false)}>
          Send
        </button>
      </div>
      <ErrorMessage error={error} />
    </div>
  );
}
