import joblib

from forgecore.threads import resolve_n_jobs


def test_n_jobs_means_what_it_does_in_scikit_learn(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert [resolve_n_jobs(n) for n in (None, 3, -1, -1000)] == [1, 3, joblib.cpu_count(), 1]


def test_joblib_workers_share_the_cpus(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    counts = joblib.Parallel(n_jobs=2)(joblib.delayed(resolve_n_jobs)(-1) for _ in range(2))
    assert counts == [max(1, joblib.cpu_count() // 2)] * 2
