import { useInfiniteQuery } from "@tanstack/react-query";
import { History } from "lucide-react";
import { pathOf } from "../../chat/routes";
import { Badge } from "../../ui/Badge";
import { Button, LinkButton } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { Empty } from "../../ui/Empty";
import { formatTime } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { Row } from "../../ui/Page";
import { Name, Table, type Column } from "../../ui/Table";
import { read } from "../shared/gateway";
import { routeOf, titleOf, type Schedule } from "./schedule";
import { t } from "./text";

interface Firing {
  taskId: string;
  status: keyof typeof TONES;
  createdAt: string;
  sessionId?: string;
  result?: string;
  error?: string;
}

const TONES = {
  queued: "accent",
  running: "accent",
  success: "good",
  failed: "danger",
  cancelled: "neutral",
  skipped: "warning",
} as const;

const COLUMNS: Column<Firing>[] = [
  {
    title: t.time,
    cell: ({ createdAt, error, result }) => <Name title={formatTime(createdAt)} hint={error ?? result} />,
  },
  { title: t.status, cell: ({ status }) => <Badge tone={TONES[status]}>{t.statuses[status]}</Badge> },
];

const isOpen = ({ status }: Firing) => status === "queued" || status === "running";

export function HistoryDialog({ schedule, onClose }: { schedule: Schedule; onClose: () => void }) {
  const history = useInfiniteQuery({
    queryKey: ["firings", schedule.id],
    queryFn: ({ pageParam }) =>
      read<{ history: Firing[]; nextCursor: string | null }>(
        `${routeOf(schedule)}/history?limit=20&cursor=${pageParam}`,
      ),
    initialPageParam: "",
    getNextPageParam: (page) => page.nextCursor,
    select: ({ pages }) => pages.flatMap((page) => page.history.map((firing) => ({ ...firing, id: firing.taskId }))),
    refetchInterval: ({ state }) => (state.data?.pages[0]?.history.some(isOpen) ? 1000 : false),
  });
  const conversation = schedule.sessionId ?? history.data?.[0]?.sessionId;
  return (
    <Dialog drawer title={t.history} description={titleOf(schedule)} onClose={onClose}>
      <Loaded query={history}>
        {(firings) =>
          firings.length > 0 ? <Table items={firings} columns={COLUMNS} /> : <Empty icon={History} title={t.noRuns} />
        }
      </Loaded>
      <Row>
        {history.hasNextPage && (
          <Button variant="outline" busy={history.isFetchingNextPage} onClick={() => void history.fetchNextPage()}>
            {t.older}
          </Button>
        )}
        {conversation && <LinkButton href={pathOf(conversation)}>{t.openConversation}</LinkButton>}
      </Row>
    </Dialog>
  );
}
