import { t } from "./text";
import { configPath, type Problem } from "./workflow";

export const fieldName = (field: string) => t.fields[field] ?? field;

/** Says what is wrong, in the words of the forms. The server's message is a predicate, such as "is required". */
export function describeProblem(problem: Problem): string {
  const [field] = configPath(problem).split(/[.[]/);
  return `${field ? fieldName(field) : problem.node_id ? t.thisNode : t.thisWorkflow} ${problem.message}`;
}

export const toneOf = (problems: readonly Problem[]) =>
  problems.every(({ is_unfinished }) => is_unfinished) ? "warning" : "danger";

/** Returns the first problem of each field, in the form that `Field` reads. */
export function byField(problems: readonly Problem[]): Map<string, string> {
  return new Map(
    problems.toReversed().map((problem) => [configPath(problem), `${configPath(problem)} ${problem.message}`]),
  );
}
