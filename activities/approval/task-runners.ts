// Programs that take their commands from a file in their folder.

/** Shell commands, and further files of the same kind. */
interface Tasks {
  commands: string[];
  includes?: string[];
}

interface TaskRunner {
  program: RegExp;
  /** What it reads without being told to. */
  files: string[];
  /** It looks for those in the folders above too. */
  looksUp?: boolean;
  /** What the text of its files has it run for these arguments. */
  tasksOf(texts: readonly string[], args: readonly string[]): Tasks;
}

export const TASK_RUNNERS: TaskRunner[] = [
  { program: /^g?make$/, files: ["GNUmakefile", "makefile", "Makefile"], tasksOf: recipesOf },
  { program: /^just$/, files: ["justfile", "Justfile"], looksUp: true, tasksOf: recipesOf },
  {
    program: /^(npm|npx|pnpm|yarn|bun)$/,
    files: ["package.json", ".npmrc", ".yarnrc", ".yarnrc.yml"],
    looksUp: true,
    tasksOf: packageScriptsOf,
  },
];

function packageScriptsOf(texts: readonly string[], args: readonly string[]): Tasks {
  const names = args.flatMap((name) => [`pre${name}`, name, `post${name}`]);
  const commands = texts.flatMap((text) => {
    try {
      const { scripts } = JSON.parse(text);
      return names.map((name) => scripts[name]).filter((script) => typeof script === "string");
    } catch {
      return [];
    }
  });
  return { commands };
}

/** The recipes of the goals and of all that they depend on, so that the rest of a project stays free to change. */
function recipesOf(texts: readonly string[], args: readonly string[]): Tasks {
  const text = texts.join("\n").replaceAll("\\\n", " ");
  const assigned = [...text.matchAll(/^(?:export +)?([\w.]+) *[:?+]*= *(.*)/gm)];
  const variables = new Map([
    ["MAKE", "make"],
    ["CURDIR", "."],
    ...assigned.map(([, name, value]) => [name, value]),
  ] as [string, string][]);
  const expand = (line: string, depth = 3): string =>
    line.replace(/(?<!\$)\$[({](\w+)[)}]|\{\{ *(\w+) *\}\}/g, (_, ofMake, ofJust) =>
      depth > 0 ? expand(variables.get(ofMake ?? ofJust) ?? "", depth - 1) : "",
    );
  const RULE = /^@?([^\s#:=][^#:=\n]*)::?(?!=)([^;\n]*);?(.*(?:\n(?:[ \t#].*|if.*|else.*|endif.*|$))*)/gm;
  const rules = [...text.matchAll(RULE)].map(([, targets = "", needs = "", recipe = ""]) => ({
    targets: wordsOf(expand(targets)),
    needs: wordsOf(expand(needs)),
    recipe,
  }));
  const named = args.filter((word) => rules.some(({ targets }) => targets.includes(word)));
  const first =
    variables.get(".DEFAULT_GOAL") ?? rules.find(({ targets }) => !/^\.|%/.test(targets[0] ?? "."))?.targets[0];
  const goals = new Set(named.length > 0 ? named : [first]);
  const used = new Set(rules.filter(({ targets }) => targets.some((target) => target.includes("%"))));
  for (const goal of goals) {
    for (const rule of rules.filter(({ targets }) => goal && targets.includes(goal))) {
      used.add(rule);
      for (const need of rule.needs) goals.add(need);
    }
  }
  const recipes = [...used].flatMap(({ targets, needs, recipe }) =>
    recipe.split("\n").map((line) =>
      expand(line.replace(/^[\s@+-]+/, ""))
        .replaceAll("$<", needs[0] ?? "")
        .replaceAll("$^", needs.join(" "))
        .replaceAll("$@", targets[0] ?? "")
        .replaceAll("$$", "$"),
    ),
  );
  const atStart = [...text.matchAll(/\$\(shell (.*)\)|^\w+ *!= *(.*)/gm)].map(([, call, bang]) =>
    expand(call ?? bang ?? ""),
  );
  const includes = [...text.matchAll(/^[-s]?include +(.*)/gm)].flatMap(([, names = ""]) => wordsOf(expand(names)));
  return { commands: [...recipes, ...atStart], includes };
}

const wordsOf = (text: string): string[] => text.split(/\s+/).filter(Boolean);
