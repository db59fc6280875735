import { Menu as Base } from "@base-ui/react/menu";
import { Check, Ellipsis, type LucideIcon } from "lucide-react";
import type { ReactElement, ReactNode } from "react";
import { t } from "../text";
import { IconButton } from "./Button";
import styles from "./ui.module.css";

export interface Option<Value> {
  value: Value;
  label: string;
  hint?: string;
  icon?: LucideIcon;
}

interface MenuProps {
  /** A button. The default is "…". */
  trigger?: ReactElement;
  align?: "start" | "end";
  children: ReactNode;
}

const MORE = (
  <IconButton label={t.more}>
    <Ellipsis />
  </IconButton>
);

export function Menu({ trigger = MORE, align = "end", children }: MenuProps) {
  return (
    <Base.Root>
      <Base.Trigger render={trigger} />
      <Base.Portal>
        <Base.Positioner sideOffset={6} align={align}>
          <Base.Popup className={styles.popup}>{children}</Base.Popup>
        </Base.Positioner>
      </Base.Portal>
    </Base.Root>
  );
}

interface MenuItemProps {
  icon: LucideIcon;
  danger?: boolean;
  disabled?: boolean;
  onClick: () => void;
  children: ReactNode;
}

export function MenuItem({ icon: Icon, danger, children, ...props }: MenuItemProps) {
  return (
    <Base.Item className={styles.item} data-danger={danger} {...props}>
      <Icon />
      {children}
    </Base.Item>
  );
}

interface MenuChoicesProps<Value> {
  label: string;
  options: readonly Option<Value>[];
  value: Value;
  onChange: (value: Value) => void;
}

export function MenuChoices<Value extends string>({ label, options, value, onChange }: MenuChoicesProps<Value>) {
  return (
    <Base.Group className={styles.choices}>
      <Base.GroupLabel>{label}</Base.GroupLabel>
      <Base.RadioGroup value={value} onValueChange={(next: Value) => onChange(next)}>
        {options.map((option) => (
          <Base.RadioItem key={option.value} value={option.value} className={styles.item} closeOnClick>
            <OptionLabel option={option} />
            <Base.RadioItemIndicator render={<Check />} />
          </Base.RadioItem>
        ))}
      </Base.RadioGroup>
    </Base.Group>
  );
}

export function OptionLabel({ option: { icon: Icon, label, hint } }: { option: Option<unknown> }) {
  return (
    <>
      {Icon && <Icon />}
      <span>
        {label}
        {hint && <small>{hint}</small>}
      </span>
    </>
  );
}
