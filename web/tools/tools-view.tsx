import "./tools.css";
import { Wrench } from "lucide-react";
import { type ReactNode, useState } from "react";
import { hrefOf } from "../lib/route.ts";
import type { ToolListing } from "../lib/server.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { Page } from "../ui/elements.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { ToolForm } from "./tool-form.tsx";

function ToolPicker({ tools, chosen }: { tools: ToolListing[]; chosen: string }): ReactNode {
  const [filter, setFilter] = useState("");
  const matching = tools.filter(({ name, description }) =>
    `${name} ${description}`.toLowerCase().includes(filter.trim().toLowerCase()),
  );
  return (
    <>
      <nav className="tool-list" aria-label="Tools">
        <input
          className="input"
          type="search"
          placeholder="Filter"
          aria-label="Filter the tools"
          value={filter}
          onChange={(event) => setFilter(event.target.value)}
        />
        {matching.map(({ name }) => (
          <a key={name} href={hrefOf("tools", name)} aria-current={name === chosen} className="clipped">
            {name}
          </a>
        ))}
        {matching.length === 0 && <p className="faint">No tool matches.</p>}
      </nav>
      <select
        className="input tool-select"
        aria-label="Tool"
        value={chosen}
        onChange={(event) => location.assign(hrefOf("tools", event.target.value))}
      >
        {tools.map(({ name }) => (
          <option key={name}>{name}</option>
        ))}
      </select>
    </>
  );
}

export function ToolsView({ item }: { item?: string }): ReactNode {
  const { tools, host } = useWorkspace();
  return (
    <Page title="Tools" lead="Run by hand whatever an assistant can run, and see what it would see.">
      <Loaded resource={tools}>
        {(listed) => {
          const tool = listed.find(({ name }) => name === item) ?? listed[0];
          return tool ? (
            <div className="tools">
              <ToolPicker
                tools={listed.toSorted((a, b) => a.name.localeCompare(b.name))}
                chosen={tool.name}
              />
              <ToolForm key={`${tool.name} ${host.remote}`} tool={tool} />
            </div>
          ) : (
            <Empty icon={Wrench} title="No tool is offered">
              This server's policy allows none that can work on this host.
            </Empty>
          );
        }}
      </Loaded>
    </Page>
  );
}
