import { useEffect, useState } from "react";
import type { Schemas } from "../api/client";
import { useFrames, useSession } from "../shell/session";
import { useField } from "../ui/useStore";

export type Snapshot = Schemas["LiveSnapshot"];
export type LiveRun = Schemas["LiveRun"];

/** How far back the charts go. */
const WINDOW_MS = 60_000;

/** Watches the cluster, and returns the snapshots of the last minute, the oldest first. */
export function useFeed(): readonly Snapshot[] {
  const { link } = useSession();
  const open = useField(link, "status") === "open";
  useEffect(() => {
    if (!open) return;
    link.connection.send({ type: "live.subscribe" });
    return () => link.connection.send({ type: "live.unsubscribe" });
  }, [link, open]);

  const [snapshots, setSnapshots] = useState<readonly Snapshot[]>([]);
  useFrames("live.snapshot", ({ data }) => {
    const latest = data as Snapshot;
    const recent = ({ at }: Snapshot) => at < latest.at && age(at, latest) <= WINDOW_MS;
    setSnapshots((held) => [...held.filter(recent), latest]);
  });
  return snapshots;
}

/** The milliseconds from a time to the snapshot, by the server's clock, which the browser's may differ from. */
export function age(time: string, snapshot: Snapshot): number {
  return Date.parse(snapshot.at) - Date.parse(time);
}
