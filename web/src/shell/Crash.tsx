import { Unplug } from "lucide-react";
import { Component, type ReactNode } from "react";
import { t } from "../text";
import { Button } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { Page } from "../ui/Page";

interface CrashProps {
  /** Another path gets another try. */
  path: string;
  children: ReactNode;
}

/** Stands in for a page that threw, or whose code did not load, as after an upgrade of the server. */
export class Crash extends Component<CrashProps, { crashed: boolean }> {
  override state = { crashed: false };

  static getDerivedStateFromError() {
    return { crashed: true };
  }

  override componentDidUpdate({ path }: CrashProps) {
    if (path !== this.props.path && this.state.crashed) this.setState({ crashed: false });
  }

  override render() {
    if (!this.state.crashed) return this.props.children;
    return (
      <Page title="LarkPal">
        <Empty icon={Unplug} title={t.crashed} hint={t.crashedHint}>
          <Button variant="primary" onClick={() => location.reload()}>
            {t.reload}
          </Button>
        </Empty>
      </Page>
    );
  }
}
