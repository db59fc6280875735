import { send } from "../../api/client";

/** Calls a route of /api that is not under /api/v1. A file is sent as it is, and any other body as JSON. */
export function call(method: string, path: string, body?: object): Promise<Response> {
  return send(new Request(`/api${path}`, { method, body: body instanceof Blob ? body : JSON.stringify(body) }));
}

export async function read<Answer>(path: string): Promise<Answer> {
  return (await (await call("GET", path)).json()) as Answer;
}
