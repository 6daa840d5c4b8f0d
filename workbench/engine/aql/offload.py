class Offload:
    def __init__(self, *a):
        pass

    def accepts(self, a):
        return False

    def run(self, a):
        return None
