// The parts of a fix that its own page and the decision `publish` share.

import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { escapeControlChars } from "../../../../activities/platform/index.ts";
import type { ShownFix, ShownPatch } from "../../api/fixes.ts";
import { useLive } from "../state/live.ts";
import { link } from "../state/route.ts";
import { placeOf } from "../text/findings.ts";
import type { PatchSummary } from "../text/fixes.ts";
import { formatNumber, label } from "../text/format.ts";
import { Diff } from "./diff.tsx";
import { Icon } from "./icon.tsx";
import { ErrorMessage, ExternalLink } from "./layout.tsx";

/** Shows a fix's latest patch: what it has passed, why it needs care, and its diff. */
export function PatchReview(props: { fix: ShownFix; summary: PatchSummary; onShown?(): void }): VNode {
  const { fix, summary, onShown } = props;
  return (
    <>
      {fix.verified ? (
        <Verification fix={fix} facts={summary.facts} />
      ) : (
        <p class="banner quiet">This patch has not passed verification.</p>
      )}
      {summary.cautions.length > 0 && (
        <section class="banner gaps wait" aria-label="Cautions">
          <Icon name="alert" />
          <div>
            <strong>Read this patch with care</strong>
            <Sentences of={summary.cautions} />
          </div>
        </section>
      )}
      <PatchDiff key={fix.commit} fix={fix} onShown={onShown} />
    </>
  );
}

const Sentences = ({ of }: { of: string[] }): VNode => (
  <ul>
    {of.map((sentence) => (
      <li key={sentence}>{escapeControlChars(sentence)}</li>
    ))}
  </ul>
);

function Verification({ fix: { fixed, counts }, facts }: { fix: ShownFix; facts: string[] }): VNode {
  return (
    <section class="banner gaps good" aria-label="Verified">
      <Icon name="check" />
      <div>
        <strong>Verified in a clean sandbox</strong>
        <Sentences of={facts} />
        <ul class="fixed" aria-label="Fixed findings">
          {fixed.map((finding) => (
            <li key={finding.id}>
              <b>{escapeControlChars(finding.rule)}</b> {finding.path && <code>{placeOf(finding)}</code>}{" "}
              <small>{escapeControlChars(finding.message)}</small>
            </li>
          ))}
          {counts.fixed > fixed.length && <li>and {formatNumber(counts.fixed - fixed.length)} more</li>}
        </ul>
      </div>
    </section>
  );
}

function PatchDiff({ fix: { id, fleet, commit, base, counts }, onShown }: { fix: ShownFix; onShown?(): void }): VNode {
  const { data, error } = useLive<ShownPatch>(`/fixes/${id}/patches/${commit}`, { once: true });
  useEffect(() => {
    if (data) onShown?.();
  }, [data]);
  if (!data) return error ? <ErrorMessage error={error} /> : <p class="loading">Loading the diff…</p>;
  return <Diff {...data} counts={counts} base={base ?? ""} command={`holdfast --fleet ${fleet} fixes ${id} --patch`} />;
}

/** Follows a fix after its decision is closed, until it has a pull request or has ended without one. */
export function FixProgress({ id, fix }: { id: string; fix: ShownFix | undefined }): VNode {
  if (fix?.outcome === "published" && fix.pullRequest) {
    return <ExternalLink to={fix.pullRequest}>Pull request</ExternalLink>;
  }
  const hasEnded = fix && fix.outcome !== "awaiting-decision" && fix.outcome !== "running";
  return <a href={link(`runs/${id}`)}>{hasEnded ? `${label(fix.outcome)}: see the fix` : "Follow the fix"}</a>;
}

/** Shows a pull request by its number, with which its URL ends. */
export const PullRequestLink = ({ to }: { to: string }): VNode => (
  <ExternalLink to={to}>{/\/(\d+)$/.test(to) ? `#${to.split("/").at(-1)}` : "Open"}</ExternalLink>
);
