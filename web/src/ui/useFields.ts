import { useState } from "react";

/** The names of an object's fields, and with dots those of the objects in it. */
type Path<T> = T extends readonly unknown[]
  ? never
  : T extends object
    ? string extends keyof T
      ? never
      : { [Key in keyof T & string]: Key | `${Key}.${Path<NonNullable<T[Key]>>}` }[keyof T & string]
    : never;

type At<T, P> = P extends `${infer Key extends keyof T & string}.${infer Rest}`
  ? At<NonNullable<T[Key]>, Rest>
  : T[P & keyof T];

type Fields = Record<string, unknown> | undefined;

/** Holds a form's values in the shape of the request. `{...bind("config.base_url")}` ties a field to one of them. */
export function useFields<Values extends object>(initial: Values | (() => Values)) {
  const [values, setValues] = useState(initial);
  function bind<P extends Path<Values>>(name: P) {
    const steps = name.split(".");
    return {
      name,
      value: steps.reduce<unknown>((holder, step) => (holder as Fields)?.[step], values) as At<Values, P>,
      onChange: (value: At<Values, P> | undefined) => setValues((held) => withValue(held, steps, value) as Values),
    };
  }
  return { values, setValues, bind };
}

function withValue(holder: unknown, [step, ...rest]: string[], value: unknown): unknown {
  if (step === undefined) return value;
  return { ...(holder as Fields), [step]: withValue((holder as Fields)?.[step], rest, value) };
}
