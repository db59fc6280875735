import { Popover } from "@base-ui/react/popover";
import type { Chat } from "../client/chat";
import { t } from "../text";
import { useStore } from "../ui/useStore";
import styles from "./Devices.module.css";

/** The state of the connection, and who else is on it. */
export function Devices({ chat }: { chat: Chat }) {
  const { link, presence } = useStore(chat);
  return (
    <Popover.Root>
      <Popover.Trigger className={styles.pill} data-link={link} disabled={!presence}>
        <span role="status">{presence ? t.devices(presence.connections) : t.link[link]}</span>
      </Popover.Trigger>
      <Popover.Portal>
        <Popover.Positioner sideOffset={6} align="end">
          <Popover.Popup className={styles.popup}>
            <Popover.Title>{presence ? t.connectedDevices : t.link[link]}</Popover.Title>
            <dl>
              {Object.entries(presence?.channels ?? {}).map(([channel, count]) => (
                <div key={channel}>
                  <dt>{channel}</dt>
                  <dd>{count}</dd>
                </div>
              ))}
            </dl>
          </Popover.Popup>
        </Popover.Positioner>
      </Popover.Portal>
    </Popover.Root>
  );
}
