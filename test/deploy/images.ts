import { execFile } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import { packagePath } from "../../src/core/package.ts";
import { CACHE } from "../support/container-image.ts";
import { writeTree } from "../support/scratch.ts";

const run = promisify(execFile);

const DEBIAN = join(CACHE, "bookworm-minbase.tar");

const BOOTSTRAP = `
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
  unshare --mount debootstrap --variant=minbase bookworm debian $mirror
  rm debian/var/cache/apt/archives/*.deb
  tar -C debian -cf "$1.$$" .
  mv "$1.$$" "$1"
`;

// Like the official image: a bare Debian with Node and npm. It trusts this machine's authorities and registry.
const NODE_IMAGE = `
  mkdir -p node/bin node/lib/node_modules
  cp "$2" node/bin/node
  cp -r "$(dirname "$(readlink -f "$(which npm)")")/.." node/lib/node_modules/npm
  ln -s ../lib/node_modules/npm/bin/npm-cli.js node/bin/npm
  cp /etc/ssl/certs/ca-certificates.crt node/authorities.pem
  base=$(buildah from scratch)
  buildah add --quiet $base "$1" /
  buildah add --quiet $base node /usr/local
  buildah run --isolation chroot $base /usr/sbin/useradd --uid 1000 node
  buildah config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \\
    --env NODE_EXTRA_CA_CERTS=/usr/local/authorities.pem --env npm_config_registry="$(npm config get registry)" $base
  buildah commit --quiet --rm $base "docker.io/library/$(sed -n 's/^FROM \\([^ ]*\\)$/\\1/p' "$3/Dockerfile")"
`;

const BUILD = "buildah build --pull-never --format docker --isolation chroot --network host --layers";

const IMAGES = `
  ${BUILD} --tag docker.io/library/hostlamp-mcp-server --tag docker.io/library/hostlamp-agent "$3"
  ${BUILD} --tag docker.io/ollama/ollama ollama
`;

/** Builds the real Dockerfile with no image registry: its base is made here, and Ollama's image is a stand-in. */
export async function buildImages(folder: string, env: NodeJS.ProcessEnv): Promise<void> {
  const sh = (script: string) =>
    run("sh", ["-ec", script, "sh", DEBIAN, process.execPath, packagePath("")], {
      cwd: folder,
      env,
    });
  if (!existsSync(DEBIAN)) {
    mkdirSync(CACHE, { recursive: true });
    await sh(BOOTSTRAP);
  }
  await build({
    entryPoints: [packagePath("test/deploy/ollama-stand-in.ts")],
    outfile: join(folder, "ollama/ollama.mjs"),
    bundle: true,
    platform: "node",
    format: "esm",
    banner: { js: "#!/usr/bin/env node" },
  });
  writeTree(folder, {
    "ollama/Dockerfile": `FROM hostlamp-agent
      COPY --chmod=755 ollama.mjs /opt/
      RUN ln -s /opt/ollama.mjs /bin/ollama
      ENTRYPOINT ["/bin/ollama"]
      CMD ["serve"]`,
  });
  await sh(NODE_IMAGE + IMAGES);
}
