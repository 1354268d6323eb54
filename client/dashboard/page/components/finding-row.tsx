import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Severity } from "../../../../activities/findings/index.ts";
import { escapeInvisibleChars } from "../../../../activities/platform/index.ts";
import type { ListedFinding } from "../../api/finding-list.ts";
import { linkWith } from "../state/route.ts";
import { canUndo, describeSuppression, isToFix, placeOf, undoHint } from "../text/findings.ts";
import { label } from "../text/format.ts";
import { parseBlocks, parseSpans } from "../text/rule-help.ts";
import { ExternalLink, Facts } from "./layout.tsx";
import { RelativeTime } from "./status.tsx";
import { type OnChanged, SuppressForm, UndoButton } from "./suppress-form.tsx";

interface RowProps {
  finding: ListedFinding;
  help: string | undefined;
  fleet: string;
  isSelected: boolean;
  onSelect(): void;
  onChanged: OnChanged;
}

/** A fixed finding has nothing to suppress, and only a person's suppression can be undone here. */
export const isSelectable = (finding: ListedFinding): boolean => isToFix(finding) || canUndo(finding);

export const SeverityMark = ({ of }: { of: Severity }): VNode => <span class={`severity is-${of}`}>{label(of)}</span>;

const scrollToTop = (): void => scrollTo(0, 0);

export function FindingRow(props: RowProps): VNode {
  const { finding, help, fleet, isSelected, onSelect, onChanged } = props;
  const { id, severity, message, rule, repo, status, cwe } = finding;
  return (
    <li class="finding" tabIndex={-1}>
      {isSelectable(finding) && (
        <label class="pick">
          <input type="checkbox" aria-label={`Select ${id.slice(0, 8)}`} checked={isSelected} onChange={onSelect} />
        </label>
      )}
      <details>
        <summary data-row>
          <SeverityMark of={severity} />
          <span class="message">{escapeInvisibleChars(message)}</span>
          {status !== "open" && <span class={`chip is-${status}`}>{label(status)}</span>}
          <small>
            <a class="repo" href={linkWith({ repo })} title="Only this repository" onClick={scrollToTop}>
              {escapeInvisibleChars(repo)}
            </a>
            {finding.path && <code>{placeOf(finding)}</code>}
            <a href={linkWith({ rule })} title="Only this rule" onClick={scrollToTop}>
              {escapeInvisibleChars(rule)}
            </a>
            {cwe.length > 0 && <span>{cwe.slice(0, 3).join(", ")}</span>}
            <ExternalLink to={finding.pullRequest}>Pull request</ExternalLink>
          </small>
          {status === "suppressed" && <small>{describeSuppression(finding)}</small>}
        </summary>
        <div class="stack">
          <FindingDetails finding={finding} />
          {isToFix(finding) && <SuppressForm ids={[id]} fleet={fleet} draftKey={id} onChanged={onChanged} />}
          {canUndo(finding) && (
            <div class="inline">
              <UndoButton ids={[id]} fleet={fleet} onChanged={onChanged}>
                Stop suppressing
              </UndoButton>
            </div>
          )}
          {status === "suppressed" && !canUndo(finding) && <small>{undoHint(finding)}</small>}
          {help && <RuleHelp text={help} />}
        </div>
      </details>
    </li>
  );
}

function FindingDetails({ finding }: { finding: ListedFinding }): VNode {
  const { id, title, message, scan, tool, level, cwe, commit, status, since, reason, url, helpUri, line } = finding;
  // An entry of the fleet file's `ignore` has no date, so `since` is then when the finding was first seen.
  const isDatedByStatus = !isToFix(finding) && finding.suppressedIn !== "fleet-file";
  return (
    <>
      {title && title !== message && <p class="title">{escapeInvisibleChars(title)}</p>}
      {(url || helpUri) && (
        <p class="links">
          <ExternalLink to={url}>{line === null ? "Open the file" : "Open the line"}</ExternalLink>
          <ExternalLink to={helpUri}>Read about the rule</ExternalLink>
        </p>
      )}
      <Facts
        of={{
          Scan: scan,
          Tool: tool && escapeInvisibleChars(tool),
          Level: label(level),
          CWE: cwe.join(", "),
          Commit: commit && <code>{commit.slice(0, 8)}</code>,
          Id: <code>{id}</code>,
          [isDatedByStatus ? label(status) : "First seen"]: <RelativeTime at={since} />,
          "Was suppressed": status === "fixed" && reason && escapeInvisibleChars(reason),
        }}
      />
    </>
  );
}

/**
 * A scanner's help for a rule. The text is formatted for reading, but never becomes a link, an image or other markup.
 */
function RuleHelp({ text }: { text: string }): VNode {
  return useMemo(
    () => (
      <section class="help" aria-label="Help">
        {parseBlocks(escapeInvisibleChars(text)).map(({ kind, text }, index) => {
          if (kind === "code") return <pre key={index}>{text}</pre>;
          const Tag = kind === "heading" ? "h3" : "p";
          return (
            <Tag key={index}>
              {parseSpans(text).map(({ kind: Span, text }, at) =>
                Span === "text" ? text : <Span key={at}>{text}</Span>,
              )}
            </Tag>
          );
        })}
      </section>
    ),
    [text],
  );
}
