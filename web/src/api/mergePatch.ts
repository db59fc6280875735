import { isObject } from "../client/json";

/**
 * Returns the body of a PATCH that makes `after` of `before`, and so leaves alone what others have changed meanwhile.
 * `whole` matches the paths of free JSON, such as a tool's `parameters`, which the server replaces and does not merge.
 */
export function mergePatch<Body extends object>(before: Body, after: Body, whole?: RegExp): Partial<Body> {
  function changes(old: object, next: object, prefix: string): [string, unknown][] {
    const was = new Map<string, unknown>(Object.entries(old));
    const is = new Map<string, unknown>(Object.entries(next));
    return [...new Set([...was.keys(), ...is.keys()])].flatMap((name): [string, unknown][] => {
      const [from, to] = [was.get(name) ?? null, is.get(name) ?? null];
      if (!isObject(from) || !isObject(to) || whole?.test(prefix + name))
        return JSON.stringify(from) === JSON.stringify(to) ? [] : [[name, to]];
      const inner = changes(from, to, `${prefix}${name}.`);
      return inner.length > 0 ? [[name, Object.fromEntries(inner)]] : [];
    });
  }
  return Object.fromEntries(changes(before, after, "")) as Partial<Body>;
}
