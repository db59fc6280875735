import createClient from "openapi-fetch";
import { ApiError } from "../client/api";
import { Auth } from "../client/auth";
import { parseExactly } from "../client/json";
import { ErrorCode, type Failure } from "../client/wire";
import { language } from "../language";
import type { components, paths } from "./schema";

/** The types of /api/v1 by their names in its OpenAPI document, as in `Schemas["Agent"]`. */
export type Schemas = components["schemas"];

export const auth = new Auth();

/** Fetches as the signed-in user, in their language. It throws a refusal as an {@link ApiError}. */
export async function send(request: Request): Promise<Response> {
  const token = auth.state.token ?? "";
  request.headers.set("Authorization", `Bearer ${token}`);
  request.headers.set("Accept-Language", language);
  const response = await fetch(request);
  if (response.ok) return response;
  const error = new ApiError((await response.json()) as Failure);
  if (error.code === ErrorCode.unauthenticated) auth.expire(token);
  throw error;
}

/** /api/v1, with paths that leave that prefix out. */
export const api = createClient<paths>({ baseUrl: "/api/v1", fetch: send });

/** Takes an answer out of its envelope, as in `await data(api.GET("/agents"))`. */
export async function data<T>(call: Promise<{ data?: { data: T } }>): Promise<T> {
  return ((await call).data as { data: T }).data;
}

/** As `data`, for a call with `parseAs: "text"` whose answer has free JSON, in which long numbers must stay exact. */
export async function exactData<T>(call: Promise<{ data?: string }>): Promise<T> {
  return (parseExactly((await call).data ?? "") as { data: T }).data;
}

/** Asks for one page of a list. */
export type ListCall<Item> = (query: {
  page: number;
  page_size: number;
}) => Promise<{ data?: { data: { items: Item[]; pagination: Schemas["Pagination"] } } }>;

/** Reads all pages of a list, as in `everyItem((query) => api.GET("/agents", { params: { query } }))`. */
export async function everyItem<Item>(list: ListCall<Item>): Promise<Item[]> {
  const all = [];
  for (let page = 1, pages = 1; page <= pages; page++) {
    const { items, pagination } = await data(list({ page, page_size: 100 }));
    all.push(...items);
    pages = pagination.total_pages;
  }
  return all;
}
