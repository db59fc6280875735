import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { explain, t } from "../text";
import { Alert } from "./Alert";
import { Button } from "./Button";
import { Loading } from "./Spinner";

/** Shows a query's data, or that it is loading, or why it failed. */
export function Loaded<T>({ query, children }: { query: UseQueryResult<T>; children: (data: T) => ReactNode }) {
  const retry = (
    <Button variant="link" onClick={() => void query.refetch()}>
      {t.retry}
    </Button>
  );
  return (
    <>
      {query.isPending && <Loading />}
      {query.error && (
        <Alert tone="danger" action={retry}>
          {explain(query.error)}
        </Alert>
      )}
      {query.data !== undefined && children(query.data)}
    </>
  );
}
