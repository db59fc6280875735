import { ApiError } from "../client/api";
import { explain } from "../text";

interface FormErrors {
  /** By the name of the form's field. */
  fields: ReadonlyMap<string, string>;
  /** What no field of the form can show. */
  rest: string;
}

export const NO_ERRORS: FormErrors = { fields: new Map(), rest: "" };

/** Gives each of the server's field errors to the field that it names, or else to the nearest one that holds it. */
export function placeErrors(error: unknown, names: readonly string[]): FormErrors {
  const failures = error instanceof ApiError ? error.fields : [];
  const fields = new Map<string, string>();
  const rest = [];
  for (const { field, message } of failures) {
    const [name] = names
      .filter((name) => field === name || field.startsWith(`${name}.`) || field.startsWith(`${name}[`))
      .sort((a, b) => b.length - a.length);
    const said = name === field ? message : `${field}: ${message}`;
    if (name === undefined) rest.push(said);
    else if (!fields.has(name)) fields.set(name, said);
  }
  return { fields, rest: fields.size === 0 && rest.length < 2 ? explain(error) : rest.join("\n") };
}
