import { useQuery } from "@tanstack/react-query";
import { Check, ChevronRight } from "lucide-react";
import { Link } from "wouter";
import { api, data } from "../api/client";
import { t } from "./text";
import styles from "./Welcome.module.css";

/** Leads an admin who has only the demo to a real model's answer. */
export function Setup() {
  const models = useQuery({
    queryKey: ["chat", "models"],
    queryFn: () => data(api.GET("/models", { params: { query: { type: "chat", page_size: 1 } } })),
  });
  const hasModel = Boolean(models.data?.items.length);
  const steps = [
    { href: "/admin/models", title: t.setup.provider, hint: t.setup.providerHint, done: hasModel, next: !hasModel },
    { href: "/admin/agents", title: t.setup.agent, hint: t.setup.agentHint, done: false, next: hasModel },
  ];
  return (
    <>
      <h2>{t.setup.title}</h2>
      <p>{t.setup.hint}</p>
      {steps.map(({ href, title, hint, done, next }, i) => (
        <Link key={href} href={href} className={styles.step} data-done={done} aria-current={next && "step"}>
          <b>{done ? <Check role="img" aria-label={t.setup.done} /> : i + 1}</b>
          <span>
            <strong>{title}</strong>
            <small>{hint}</small>
          </span>
          <ChevronRight />
        </Link>
      ))}
    </>
  );
}
