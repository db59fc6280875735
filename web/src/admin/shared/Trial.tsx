import { useState } from "react";
import { plainText } from "../../client/json";
import { TextField } from "../../ui/fields";
import { Form } from "../../ui/Form";
import { SelectField } from "../../ui/Select";
import { argumentsOf, isText, parametersOf, type Parameter } from "./arguments";
import { Outcome, type Result } from "./Outcome";
import { parseJson } from "./parseJson";
import { t } from "./text";

/** Calls a tool, with a field for each parameter of its schema, or one for all if that names none. */
export function Trial({ schema, call }: { schema: unknown; call: (args: unknown) => Promise<Result> }) {
  const parameters = parametersOf(schema);
  const [texts, setTexts] = useState<ReadonlyMap<string, string>>(new Map());
  const [whole, setWhole] = useState("");
  const [result, setResult] = useState<Result>();

  async function run() {
    setResult(undefined);
    setResult(await call(parameters.length > 0 ? argumentsOf(parameters, texts) : parseJson(whole, "arguments")));
  }
  return (
    <>
      <Form onSubmit={run} submit={t.run}>
        {parameters.map((parameter) => (
          <ArgumentField
            key={parameter.name}
            parameter={parameter}
            value={texts.get(parameter.name) ?? ""}
            onChange={(text) => setTexts(new Map(texts).set(parameter.name, text))}
          />
        ))}
        {parameters.length === 0 && (
          <TextField
            name="arguments"
            label={t.arguments}
            hint={t.noArguments}
            placeholder="{}"
            rows={2}
            code
            value={whole}
            onChange={setWhole}
          />
        )}
      </Form>
      {result && <Outcome {...result} />}
    </>
  );
}

interface ArgumentFieldProps {
  parameter: Parameter;
  value: string;
  onChange: (text: string) => void;
}

function ArgumentField({ parameter, ...bound }: ArgumentFieldProps) {
  const { name, type, required, description } = parameter;
  const field = { ...bound, name: `arguments.${name}`, label: name, hint: description };
  const choices = parameter.enum ?? (type === "boolean" ? [true, false] : undefined);
  if (choices) {
    const options = choices.map((choice) => ({ value: JSON.stringify(choice), label: plainText(choice) }));
    return <SelectField {...field} options={[{ value: "", label: t.notSet }, ...options]} />;
  }
  const isNumber = type === "number" || type === "integer";
  const isJson = !isNumber && !isText(parameter);
  const kind = type === "array" ? "[…]" : isJson ? "JSON" : isNumber ? "0" : "";
  const fallback = parameter.default == null ? t.optional : plainText(parameter.default);
  return <TextField {...field} {...(isJson && { code: true, rows: 3 })} placeholder={required ? kind : fallback} />;
}
