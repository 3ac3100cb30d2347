// The user's own proxy settings, as the harness would have read them with no relay.
import { resolve } from 'node:path';
import type { RunRecord } from '../core/model/record';
import { DESCRIPTORS } from '../harnesses/descriptors';
import type { Environment } from '../system/process-reader';

/** The relay's environment: the same proxies, each as a whole URL, and the authorities that vouch for them. */
export function upstreamOf(env: Environment, { harness, cwd }: Pick<RunRecord, 'harness' | 'cwd'>): Environment {
  const path = (name: string) => env[name] && resolve(cwd, env[name]);
  const read = (name: string) => env[name]?.trim() || env[name.toUpperCase()]?.trim();
  const asUrl = (proxy?: string) => (proxy && !proxy.includes('://') ? `http://${proxy}` : proxy);
  const takesHttpProxy = DESCRIPTORS.some(({ name, httpProxyForAll }) => name === harness && httpProxyForAll);
  return {
    https_proxy: asUrl(read('https_proxy') || (takesHttpProxy && read('http_proxy')) || read('all_proxy')),
    http_proxy: asUrl(read('http_proxy') || read('all_proxy')),
    no_proxy: read('no_proxy'),
    NODE_EXTRA_CA_CERTS: path('NODE_EXTRA_CA_CERTS') || path('SSL_CERT_FILE'),
    NODE_USE_SYSTEM_CA: env.NODE_USE_SYSTEM_CA,
    SSL_CERT_FILE: path('SSL_CERT_FILE'),
    SSL_CERT_DIR: env.SSL_CERT_DIR,
  };
}

/** The variables that name a provider whose traffic will not come this way. The monitor notices any other when it is used. */
export function findBypasses(env: Environment): string[] {
  const exempt = (env.no_proxy || env.NO_PROXY || '').split(/[,\s]+/).filter(Boolean);
  return Object.keys(env).filter((name) => {
    const url = /_(BASE_URL|API_BASE)$/.test(name) && URL.canParse(env[name] ?? '') ? new URL(env[name] ?? '') : null;
    return url && (url.protocol === 'http:' || exempt.some((host) => url.hostname.endsWith(host.replace(/^\*/, ''))));
  });
}
