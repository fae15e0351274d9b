import { Bell } from "lucide-react";
import type { ReactElement } from "react";
import { href } from "../lib/router.js";

export function NotifyButton(): ReactElement {
  return (
    <a className="button" href={href(["notifications"])}>
      <Bell /> Notifications
    </a>
  );
}
