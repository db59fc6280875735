import { QueryClient, useMutation, useQueryClient } from "@tanstack/react-query";
import { ApiError } from "../client/api";
import { explain } from "../text";
import { toast } from "../ui/toast";

export function createQueryClient(): QueryClient {
  return new QueryClient({
    defaultOptions: {
      // A server on this machine is there while the browser thinks that it is offline.
      queries: { networkMode: "always", retry: (failures, error) => failures < 1 && !(error instanceof ApiError) },
      mutations: { networkMode: "always" },
    },
  });
}

/** What a button does. Success refreshes every query on the page and shows `done`; failure shows its reason. */
export function useAction<Input = void, Output = unknown>(act: (input: Input) => Promise<Output>, done?: string) {
  const queries = useQueryClient();
  return useMutation({
    mutationFn: act,
    onSuccess: () => done && toast.success(done),
    onError: (error) => toast.error(explain(error)),
    onSettled: () => void queries.invalidateQueries(),
  });
}
