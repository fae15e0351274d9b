import type { ReactElement } from "react";
import { useInfo } from "../../api/queries.js";
import { useMay } from "../../api/rights.js";
import { Page } from "../../components/page.js";
import { formatMoment } from "../../lib/format.js";
import { People } from "./people.js";
import { Sessions } from "./sessions.js";
import { Tokens } from "./tokens.js";

export default function Access(): ReactElement {
  const caller = useInfo().data?.caller;
  const isAdmin = useMay("admin", { everywhere: true });
  const facts = {
    Name: caller?.name,
    Groups: caller?.person?.groups.join(", "),
    Scopes: caller?.scopes.join(", "),
    "Limited to some": caller?.limitedTo?.join(" and "),
    Expires: caller?.expiresAt && formatMoment(caller.expiresAt),
  };
  return (
    <Page title="Access" description="Who is signed in, and what they may do.">
      <section className="card padded">
        <dl className="facts">
          {Object.entries(facts).flatMap(([name, value]) =>
            value ? [<dt key={name}>{name}</dt>, <dd key={`${name} value`}>{value}</dd>] : [],
          )}
        </dl>
      </section>
      <Sessions />
      {isAdmin && !caller?.tenant && <People />}
      {isAdmin && <Tokens />}
    </Page>
  );
}
