// The user's own proxy settings, as the harness would have read them with no relay.
import { DESCRIPTORS } from '../harnesses/descriptors';
import type { Environment } from '../system/process-reader';

/** The relay's environment: the same proxies, each as a whole URL. */
export function upstreamOf(env: Environment, harness: string): Environment {
  const read = (name: string) => env[name]?.trim() || env[name.toUpperCase()]?.trim();
  const asUrl = (proxy?: string) => (proxy && !proxy.includes('://') ? `http://${proxy}` : proxy);
  const takesHttpProxy = DESCRIPTORS.some(({ name, httpProxyForAll }) => name === harness && httpProxyForAll);
  return {
    https_proxy: asUrl(read('https_proxy') || (takesHttpProxy && read('http_proxy')) || read('all_proxy')),
    http_proxy: asUrl(read('http_proxy') || read('all_proxy')),
    no_proxy: read('no_proxy'),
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
