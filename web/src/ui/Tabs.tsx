import { Tabs as Base } from "@base-ui/react/tabs";
import type { ReactNode } from "react";
import styles from "./layout.module.css";

interface TabsProps<Value> {
  tabs: readonly { value: Value; label: string; content: ReactNode }[];
  /** Without these, it begins at the first tab and keeps the choice itself. */
  value?: Value;
  onChange?: (value: Value) => void;
}

export function Tabs<Value extends string>({ tabs, value, onChange }: TabsProps<Value>) {
  return (
    <Base.Root
      className={styles.tabs}
      defaultValue={tabs[0]?.value}
      value={value}
      onValueChange={(next: Value) => onChange?.(next)}
    >
      <Base.List>
        {tabs.map((tab) => (
          <Base.Tab key={tab.value} value={tab.value}>
            {tab.label}
          </Base.Tab>
        ))}
      </Base.List>
      {tabs.map((tab) => (
        <Base.Panel key={tab.value} value={tab.value}>
          {tab.content}
        </Base.Panel>
      ))}
    </Base.Root>
  );
}
