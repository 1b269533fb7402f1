/** Model-labelled. Each credential stands between « and », and nothing else may be masked. */
export const FILES: Record<string, string> = {
  "/srv/a/.env": `# The app's settings
APP_URL=https://shop.example.org
DB_USER=postgres
DB_PASSWORD=«two words» # rotated in May
export MAIL_PASS='«it is a pass»'
# OLD_PASSWORD=«hunter2»
PUSHER_APP_KEY=«a8f3k2l9»
CLOUDFLARE=«Zk3JxW9vQm2LpR7tYb4N»
TOKEN_TTL=3600
SESSION_DRIVER=redis
IMAGE_TAG=4f9a2c7e1b3d5f6a8c0e
API_KEYS=«k3Jx9vQm,p2Lr7tYb»
NEXT_PUBLIC_KEY=pk_4f9a2c7e1b3d5f6a8c0e
`,
  "/srv/a/compose.yaml": `services:
  web:
    image: nginx:1.27@sha256:4f9a2c7e1b3d5f6a8c0e
    environment:
      DB_PASSWORD: \${DB_PASSWORD}
      ADMIN_PASSWORD: \${ADMIN:-«k3Jx9vQm»}
      SMTP_PASSWORD: \${SMTP:?set it}
    command:
      - --requirepass
      - «swordfish»
    labels:
      - "traefik.http.middlewares.a.basicauth.users=me:«$$apr1$$salt$$Zk3JxW9vQm2LpR7t»"
    secrets:
      - db_password
secrets:
  db_password:
    file: ./secrets/db.txt
`,
  "/srv/a/deploy.yaml": `env:
  - name: DB_PASSWORD
    value: "«swordfish»"
  - name: API_TOKEN
    valueFrom:
      secretKeyRef:
        name: api-v2-token
        key: token
api_keys:
  - «k3Jx9vQm2L»
auth:
  user: bob
  bind_dn: cn=admin,dc=example,dc=org
  default_role: viewer2
users:
  - { name: bob, password: «swordfish» }
`,
  "/srv/ha/secrets.yaml": `mqtt_host: 192.168.1.4\nmqtt_user: home\nrouter: nas.lan\nalarm: «4821»\ndoor: «opensesame»\n`,
  "/etc/a/app.ini": `[database]\nPASSWD = «two words»\nUSER = gitea\n[security]\nPASSWORD_HASH_ALGO = pbkdf2\nMIN_PASSWORD_LENGTH = 12\nINTERNAL_TOKEN = «k3Jx9vQm»\n;secret_key = «k3Jx9vQm»\nLFS_JWT_SECRET = \`«k3Jx9vQm»\`\n`,
  "/etc/a/a.toml": `token = "«k3Jx9vQm»"\ntoken_expires_at = 2027-01-01T00:00:00Z\nkeys = ["«k3Jx9vQm»", "«p2Lr7tYb»"]\nencrypt = "«Zk3JxW9vQm2LpR7tYb4NZk==»"\n`,
  "/etc/a/a.xml": `<Resource username="app" password="«swordfish»" url="jdbc:mysql://db/app?user=a&amp;password=«k3Jx»&amp;ssl=true"/>
<property name="hibernate.connection.password">«swordfish»</property>
<add key="SmtpPassword" value="«swordfish»" />
<property>
  <name>fs.s3a.secret.key</name>
  <value>«k3Jx9vQm»</value>
</property>
<password><![CDATA[«a<b»]]></password>
<Connector keystorePass="«changeit»" keystoreFile="conf/a.jks"/>
<passphrase>\${env.PASS}</passphrase>
`,
  "/etc/a/a.json": `{"ConnectionStrings":{"Main":"Server=db;User Id=sa;Password=«k3Jx!9»;Encrypt=true"},"auths":{"r":{"auth":"«bWU6azNKeDl2UW0=»"}},
"rpc-password": "«{4f9a2c7e1b3d5f6a8c0eZk3J»", "passwordPolicy": "strong", "TunnelSecret": "«k3Jx»", "key": "name"}`,
  "/var/www/a/config.php": `<?php
$CONFIG = array ('passwordsalt' => '«k3Jx9vQm»', 'dbuser' => 'oc', 'dbpassword' => '«it\\'s»',
  'password' => env('DB_PASSWORD', '«swordfish»'),
  'secret' => getenv('SECRET'),
);
define('NONCE_SALT', '«\${k3|J x9-v~Qm]2L<pR7*tY.*b4N;+Zk @3J»');
public $password = '«swordfish»';
$settings['hash_salt'] = '«k3Jx9vQm»';
$db = new PDO('mysql:host=db', 'app', '«k3Jx9vQm»');
$link = mysqli_connect("localhost", "app", "«k3Jx9vQm»", "shop");
$token = $request->token;
`,
  "/opt/a/settings.py": `SECRET_KEY = os.environ.get("SECRET_KEY", "«k3Jx(9vQm»")\nconnect(user="a", password=password, port=1)\nPASSWORD_HASHERS = ["django.contrib.auth.hashers.PBKDF2PasswordHasher"]\nDB = {"PASSWORD": "«swordfish»"}\nr = get(url, auth=("me", "«k3Jx9vQm»"))\n`,
  "/opt/a/backup.sh": `#!/bin/sh
export RESTIC_PASSWORD="«two words»"
PGPASSWORD=«swordfish» pg_dump -h db shop
TOKEN=$(cat /run/token)
read -s -p "Password: " answer
echo "Using password: $PASSWORD"
mysqldump --single-transaction \\
  -u root -p'«two words»' shop | gzip -p9
mysql -u root -p shop
curl -H "X-Api-Key: «k3Jx9vQm»" -H 'Authorization: Bearer «abc»' https://a/?apikey=«k3Jx»&b=1
smbclient //nas/a -U me%«swordfish» -c ls
ldapsearch -x -D cn=admin -w «swordfish» -b dc=a
openssl enc -aes-256-cbc -pass «pass:swordfish» -in a
echo "bob:«swordfish»" | chpasswd
psql "host=db password=«swordfish» dbname=a" -c "ALTER USER a PASSWORD '«swordfish»'"
docker run -p 80:80 -e ADMIN_PASSWORD=«swordfish» mysql:8
`,
  "/etc/systemd/system/a.service": `[Service]\nEnvironment="DB_PASSWORD=«two words»" "PORT=80"\nEnvironment=API_TOKEN=«k3Jx» PORT=80\nLoadCredential=token:/etc/a/token\nSetCredential=«db:k3Jx9vQm»\nExecStart=/usr/bin/a --api-key «k3Jx9vQm» --token-file /etc/a/token --port 80\n`,
  "/etc/fstab": `//nas/a /a cifs password=«x»,uid=1000,nofail 0 0\n//nas/b /b cifs user=me,pass=«swordfish»,nofail 0 0\n//nas/c /c cifs credentials=/root/.smb,nofail 0 0\n`,
  "/etc/nginx/a.conf": `proxy_set_header Authorization "Basic «bWU6azNK»";\nfastcgi_param DB_PASSWORD «swordfish»;\nproxy_cache_key "$scheme$host$request_uri";\nauth_basic "Restricted";\nproxy_set_header X-Api-Key $http_x_api_key;\nif ($http_x_token != "«k3Jx9vQm»") { return 403; }\n`,
  "/etc/haproxy/haproxy.cfg": `  stats auth admin:«swordfish»\n  user bob insecure-password «swordfish»\n  cookie SERVERID insert\n`,
  "/etc/snmp/snmpd.conf": `rocommunity «swordfish» 10.0.0.0/8\ncreateUser me SHA "«two words»" AES «swordfish»\n`,
  "/etc/nut/upsmon.conf": "MONITOR ups@localhost 1 mon «swordfish» primary\n",
  "/etc/ldap/a.ldif":
    "olcRootPW: «{SSHA}k3Jx9vQm»\nuserPassword:: «azNKeDl2UW0=»\nolcSyncrepl: rid=1 credentials=«swordfish» type=refreshOnly\n",
  "/etc/pam.d/passwd": "@include common-password\n",
  "/etc/passwd": "root:x:0:0:root:/root:/bin/bash\n",
  "/etc/pgbouncer/userlist.txt": '"app" "«swordfish»"\n',
  "/etc/rsyncd.secrets": "backup:«swordfish»\n",
  "/etc/dovecot/users": "me@example.org:{PLAIN}«swordfish»:1000:1000::/home/me\n",
  "/etc/exim4/passwd.client": "# host:login:password\n*.example.org:me:«swordfish»\n",
  "/srv/a/secrets/db.txt": "«swordfish»\r\n",
  "/etc/borg/passphrase": "«correct horse battery»\n",
  "/var/lib/rabbitmq/.erlang.cookie": "«KQXJZWVBNMRTLPDF»",
  "/etc/ceph/a.keyring": '[client.admin]\n\tkey = «AQBk3Jx9vQm2LpR7tYb4N==»\n\tcaps mon = "allow *"\n',
  "/etc/openvpn/a.ovpn": `auth SHA256\nauth-user-pass /etc/openvpn/auth.txt\nkey-direction 1\n-----BEGIN OpenVPN Static key V1-----\n«${"4f9a".repeat(8)}»\n-----END OpenVPN Static key V1-----\n`,
  "/etc/network/interfaces": 'iface wlan0 inet dhcp\n  wpa-ssid home\n  wpa-psk "«two words»"\n',
  "/etc/a/.netrc.old": "machine a.example.org login me password «swordfish»\n",
  "/etc/gitlab/gitlab.rb": `gitlab_rails['smtp_password'] = "«swordfish»"\ngitlab_rails['password_authentication_enabled'] = true\n`,
  "/srv/a/init.sql":
    "CREATE USER a IDENTIFIED BY '«swordfish»';\nCREATE TABLE u (password varchar(80), token text, PRIMARY KEY (id));\n",
};
