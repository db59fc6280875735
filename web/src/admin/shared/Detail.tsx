import { useQuery } from "@tanstack/react-query";
import { Fragment, type ReactNode } from "react";
import { Loaded } from "../../ui/Loaded";
import { Page } from "../../ui/Page";

interface DetailProps<Item> {
  id: string;
  parent: { title: string; href: string };
  load: () => Promise<Item>;
  /** While it holds, the item is loaded again every two seconds. */
  changing?: (item: Item) => boolean;
  /** A `Page`. */
  children: (item: Item) => ReactNode;
}

/** The page of one item. It is not cached, so that a form never starts from an old copy. */
export function Detail<Item>({ id, parent, load, changing, children }: DetailProps<Item>) {
  const query = useQuery({
    queryKey: ["detail", id],
    queryFn: load,
    gcTime: 0,
    refetchInterval: ({ state }) => (state.data && changing?.(state.data) ? 2000 : false),
  });
  if (query.data !== undefined) return <Fragment key={id}>{children(query.data)}</Fragment>;
  return (
    <Page title="" parent={parent}>
      <Loaded query={query}>{children}</Loaded>
    </Page>
  );
}
