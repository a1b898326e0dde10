"""Solves a Poisson problem by conjugate gradients in CuPy. Usage: cg.py [rare]"""

import sys
import time

import cupy as cp
import cupyx.scipy.sparse as sp

n = 1024
T = sp.diags([-cp.ones(n - 1), 2 * cp.ones(n), -cp.ones(n - 1)], [-1, 0, 1], format="csr")
eye = sp.identity(n, format="csr")
A = (sp.kron(T, eye) + sp.kron(eye, T)).tocsr()
b = cp.ones(n * n)
every = 50 if "rare" in sys.argv else 1


def cg(A, b, tol=1e-8, maxiter=1500):
    x = cp.zeros_like(b)
    r = b.copy()
    p = r.copy()
    rs = r.dot(r)
    for i in range(maxiter):
        Ap = A @ p
        alpha = rs / p.dot(Ap)
        x += alpha * p
        r -= alpha * Ap
        rs_new = r.dot(r)
        if i % every == 0 and float(rs_new) < tol * tol:
            break
        p = r + (rs_new / rs) * p
        rs = rs_new
    return x, i + 1


cg(A, b, maxiter=5)
cp.cuda.Device().synchronize()
t = time.perf_counter()
x, its = cg(A, b)
cp.cuda.Device().synchronize()
print(f"step: {1e3 * (time.perf_counter() - t) / its:.4f} ms")
