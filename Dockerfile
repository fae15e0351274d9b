ARG NODE_IMAGE=node:24-bookworm-slim

FROM ${NODE_IMAGE} AS build
WORKDIR /src
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
# Packing builds, and takes what a release holds: the command, the UI, the skills, the flows and the demo.
RUN mkdir /app \
 && npm pack --silent \
 && tar -xzf longrein-*.tgz -C /app --strip-components=1 \
 && npm prune --omit=dev --ignore-scripts --no-audit --no-fund \
 && mv node_modules /app/

FROM ${NODE_IMAGE}
# bubblewrap and socat are the sandbox. tini collects the processes that an agent's commands leave behind.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends bubblewrap ca-certificates git openssh-client socat tini \
 && rm -rf /var/lib/apt/lists/*
COPY --from=build /app /app
# /data is open to any user id, and Longrein makes its own private home inside it.
RUN ln -s /app/dist/cli/main.js /usr/local/bin/longrein \
 && install -d -m 1777 /data \
 && install -d -o node -g node /workspaces

ENV HOST=0.0.0.0 PORT=8082 LONGREIN_HOME=/data/home WORKSPACES_ROOT=/workspaces
USER 1000:1000
WORKDIR /workspaces
VOLUME /data
EXPOSE 8082
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
  CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.PORT}/health/ready`).then((r) => process.exit(r.ok ? 0 : 1), () => process.exit(1))"]
ENTRYPOINT ["tini", "--", "longrein"]
CMD ["serve"]
