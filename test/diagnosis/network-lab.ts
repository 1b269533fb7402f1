import type { Container } from "../support/container.ts";

export const LAB_PACKAGES =
  "cron logrotate nftables iptables openssh-server openssh-client openssl curl python3 dnsmasq-base".split(
    " ",
  );

/**
 * Gives a container a network, which is a second namespace within it. 10.9.0.1 is its gateway, 10.9.0.53 its
 * resolver and 10.9.0.80 a stranger. Queries are logged to /run/dns.log, and requests to /run/web.log.
 */
export const NETWORK = `
  ip netns add world
  ip link add eth0 type veth peer name wan netns world
  ip addr add 10.9.0.2/24 dev eth0; ip link set eth0 up; ip route add default via 10.9.0.1
  for last in 1 53 80; do ip -n world addr add 10.9.0.$last/24 dev wan; done
  ip -n world link set wan up; ip -n world link set lo up
  rm -f /etc/resolv.conf; echo nameserver 10.9.0.53 > /etc/resolv.conf
  mkdir -p /srv/empty
  ip netns exec world dnsmasq --no-resolv --no-hosts --local=/#/ --listen-address=10.9.0.53 --bind-interfaces --log-queries \\
    --log-facility=/run/dns.log --user=root --host-record=shop.test,10.9.0.80 --host-record=db.test,10.9.0.80 --host-record=self.test,10.9.0.2
  ip netns exec world setsid -f timeout 900 python3 -u -m http.server 80 -d /srv/empty > /dev/null 2> /run/web.log < /dev/null
  for try in $(seq 100); do ip netns exec world ss -ltn | grep -q :80 && break; sleep 0.1; done
`;

/** Shell functions for planting faults. */
export const HELPERS = `
  # serve NAME PORT ADDRESS
  serve() {
    systemd-run -q --collect --unit=$1 python3 -m http.server $2 --bind $3 -d /srv/empty
    for try in $(seq 100); do ss -ltn | grep -q ":$2 " && break; sleep 0.1; done
  }
  # certificate NAME DAYS: /etc/nginx/NAME.crt, for NAME
  certificate() {
    openssl req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=$1 -keyout /etc/nginx/$1.key 2> /dev/null |
      { sleep 0.1; openssl x509 -req -key /etc/nginx/$1.key -days $2 -out /etc/nginx/$1.crt 2> /dev/null; }
  }
  # site SETTINGS
  site() { rm -f /etc/nginx/sites-enabled/default; echo "server {\\n$1\\n}" > /etc/nginx/conf.d/lab.conf; systemctl restart nginx; }
  tls_site() { site "listen 127.0.0.1:8443 ssl;\\nserver_name $1;\\nssl_certificate /etc/nginx/$1.crt;\\nssl_certificate_key /etc/nginx/$1.key;\\nreturn 200;"; }
  no_site() { systemctl stop nginx; rm -f /etc/nginx/conf.d/lab.conf; : > /var/log/nginx/error.log; : > /var/log/nginx/access.log; }
  script() { printf "$2" > $1; chmod 755 $1; }
  person() {
    useradd -m -s /bin/sh -p '*' $1; install -d -m 700 -o $1 /home/$1/.ssh
    [ -f /root/key ] || ssh-keygen -q -t ed25519 -N '' -C laptop -f /root/key
    install -m 600 -o $1 /root/key.pub /home/$1/.ssh/authorized_keys
  }
  login() { ssh -i /root/key -o BatchMode=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null $1@127.0.0.1 true 2> /dev/null; }
  refused() { if login $1 > /dev/null; then echo "$1 got in"; exit 1; fi; journalctl --sync; }
  # package NAME CONTROL POSTINST
  package() {
    mkdir -p /tmp/$1/DEBIAN; script /tmp/$1/DEBIAN/postinst "#!/bin/sh\\n$3\\n"
    printf "Package: $1\\nVersion: 1\\nArchitecture: all\\nMaintainer: x\\nDescription: x\\n$2" > /tmp/$1/DEBIAN/control
    dpkg-deb -b /tmp/$1 /tmp/$1.deb > /dev/null; dpkg -i /tmp/$1.deb > /dev/null 2>&1 || true
  }
  # timer NAME TIMER-SETTING SERVICE-SETTING
  timer() {
    printf "[Timer]\\n$2\\n[Install]\\nWantedBy=timers.target\\n" > /etc/systemd/system/$1.timer
    printf "[Service]\\nType=oneshot\\nExecStart=/bin/true\\n$3\\n" > /etc/systemd/system/$1.service
    systemctl daemon-reload
  }
  no_timer() { systemctl -q disable --now $1.timer; systemctl stop $1; rm /etc/systemd/system/$1.*; }
`;

/** Makes a call, says yes to it, and gives its result. */
export async function approvedIn(container: Container, tool: string, args: object): Promise<string> {
  const call = ["hostlamp", "call", tool, JSON.stringify(args)];
  const id = /\(request (\w+)\)/.exec((await container.run(call)).stdout)?.[1];
  await container.sh(`hostlamp approve ${id} --yes || true`);
  return (await container.run(call)).stdout;
}
