import { Popover } from "@base-ui/react/popover";
import { useSession } from "../shell/session";
import { useStore } from "../ui/useStore";
import { Channel } from "./Channel";
import styles from "./Devices.module.css";
import { t } from "./text";

/** The state of the connection, and who else is on it. */
export function Devices() {
  const { status: link, presence } = useStore(useSession().link);
  return (
    <Popover.Root>
      <Popover.Trigger className={styles.pill} data-link={link} disabled={!presence}>
        <span aria-live="polite">{presence ? t.devices(presence.connections) : t.link[link]}</span>
      </Popover.Trigger>
      <Popover.Portal>
        <Popover.Positioner sideOffset={6} align="end">
          <Popover.Popup className={styles.popup}>
            <Popover.Title>{presence ? t.connectedDevices : t.link[link]}</Popover.Title>
            <dl>
              {Object.entries(presence?.channels ?? {}).map(([channel, count]) => (
                <div key={channel}>
                  <dt>
                    <Channel name={channel} />
                  </dt>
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
