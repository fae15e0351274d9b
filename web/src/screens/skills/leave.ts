import { refresh } from "../../api/client.js";
import { toast } from "../../components/toasts.js";
import { href, navigate } from "../../lib/router.js";

export function leave(message: string, workspace: string | undefined): void {
  toast(message);
  void refresh("skills");
  navigate(href(["skills"], { workspace }));
}
