import type { RuleReference, SarifComponent, SarifLevel, SarifRule, SarifRun } from "./sarif-schema.ts";

export interface FoundRule {
  rule?: SarifRule;
  /** The driver or extension that holds the rule. */
  component?: SarifComponent;
  /** The rule's level as this run configured it. */
  level?: SarifLevel;
}

/** Looks up a run's rules. They are indexed first, since a report can have thousands, and a million results. */
export function ruleFinder({ tool, invocations }: SarifRun): (reference: RuleReference) => FoundRule {
  const driver = tool?.driver ?? {};
  const extensions = tool?.extensions ?? [];
  const extensionsByName = indexBy(extensions, ({ name, guid }) => [name, guid]);
  const index = (components: SarifComponent[]): Map<string, FoundRule> =>
    indexBy(
      components.flatMap((component) => (component.rules ?? []).map((rule) => ({ rule, component }))),
      ({ rule }) => [rule.id, rule.guid],
    );
  const rulesOf = new Map([driver, ...extensions].map((component) => [component, index([component])]));
  const anyRules = index([driver, ...extensions]);

  function find({ id, guid, index, toolComponent: wanted }: RuleReference): FoundRule {
    const named = extensions[wanted?.index ?? -1] ?? extensionsByName.get(wanted?.guid ?? wanted?.name ?? "");
    const component = named ?? driver;
    const rule = component.rules?.[index ?? -1];
    if (rule) return { rule, component };
    // An id may go one step below its rule's, as "CA5350/md5" does.
    const names = [guid, id, id?.slice(0, Math.max(id.lastIndexOf("/"), 0))];
    for (const rules of [rulesOf.get(component), anyRules]) {
      for (const name of names) {
        const found = rules?.get(name ?? "");
        if (found) return found;
      }
    }
    return { component };
  }

  const overrides = (invocations ?? []).flatMap((invocation) => invocation.ruleConfigurationOverrides ?? []);
  const levels = new Map(
    overrides.map(({ descriptor, configuration }) => [find(descriptor).rule, configuration.level]),
  );
  return (reference) => {
    const { rule, component } = find(reference);
    return { rule, component, level: rule && (levels.get(rule) ?? rule.defaultConfiguration?.level) };
  };
}

/** Of several items with one name, the first counts. */
function indexBy<T>(items: readonly T[], namesOf: (item: T) => (string | null | undefined)[]): Map<string, T> {
  const index = new Map<string, T>();
  for (const item of items) for (const name of namesOf(item)) if (name && !index.has(name)) index.set(name, item);
  return index;
}
