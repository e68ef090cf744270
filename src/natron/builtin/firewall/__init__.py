"""iptables, nftables, firewalld and ufw."""
