import { keepPreviousData, useQuery, type QueryKey } from "@tanstack/react-query";
import { ChevronLeft, ChevronRight, SearchX } from "lucide-react";
import { useState, type ReactNode } from "react";
import { t } from "../text";
import { IconButton } from "./Button";
import { Empty } from "./Empty";
import styles from "./list.module.css";
import { Loaded } from "./Loaded";
import { SearchBox } from "./SearchBox";

interface ListPage<Item> {
  items: Item[];
  pagination: { total: number; total_pages: number };
}

interface PagedListProps<Item> {
  /** With all that `load` depends on besides its arguments. */
  queryKey: QueryKey;
  load: (page: number, search: string) => Promise<ListPage<Item>>;
  /** The label of the search box, if the list has one. */
  search?: string;
  /** Stands beside the search box. */
  filters?: ReactNode;
  /** What to show when there is nothing at all. */
  empty: ReactNode;
  /** While it holds for any item that is shown, the page is loaded again every two seconds. */
  changing?: (item: Item) => boolean;
  /** A `Table` or `Cards`. */
  children: (items: Item[]) => ReactNode;
}

const POLL_MS = 2000;

/** A list of /api/v1, with its search, pages, and the states of loading, failing and being empty. */
export function PagedList<Item>({ queryKey, load, search, filters, empty, changing, children }: PagedListProps<Item>) {
  const [{ page, text }, setPlace] = useState({ page: 1, text: "" });
  const query = useQuery({
    queryKey: [...queryKey, { page, text }],
    queryFn: () => load(page, text),
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => (changing && state.data?.items.some(changing) ? POLL_MS : false),
  });
  const { total = 0, total_pages: pages = page } = query.data?.pagination ?? {};
  // The last page has lost its last item.
  if (page > Math.max(pages, 1)) setPlace({ page: Math.max(pages, 1), text });
  const searchable = search && (total > 0 || text !== "" || query.isPlaceholderData);

  return (
    <div className={styles.list}>
      {(searchable || filters) && (
        <header>
          {searchable && <SearchBox label={search} onSearch={(typed) => setPlace({ page: 1, text: typed })} />}
          {filters}
        </header>
      )}
      <Loaded query={query}>
        {({ items }) =>
          items.length > 0 ? children(items) : text ? <Empty icon={SearchX} title={t.noMatches} /> : empty
        }
      </Loaded>
      {pages > 1 && (
        <footer>
          {t.pageOf(page, pages, total)}
          <IconButton label={t.previous} disabled={page === 1} onClick={() => setPlace({ page: page - 1, text })}>
            <ChevronLeft />
          </IconButton>
          <IconButton label={t.next} disabled={page === pages} onClick={() => setPlace({ page: page + 1, text })}>
            <ChevronRight />
          </IconButton>
        </footer>
      )}
    </div>
  );
}
