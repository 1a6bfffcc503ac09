"""What reaches a pod: Services, routes, load balancers and network policies."""
